#include "kernel/cpu/tiled/depthwise_division.h"

#include "base/parallel.h"
#include "kernel/cpu/tiled/panel_product.h"

namespace mxnet::cpu::depthwise {
namespace {

constexpr int64_t kBandBudget = 48 << 10;  // In elements, for the buffers of one thread.
constexpr int64_t kSingleBandBudget = 64 << 10;
// A band of fewer pixels would not pay for reading the weights again.
constexpr int64_t kMinBandPixels = 16 * kTileRows;

// What other work costs, in multiplications of a matrix product.
constexpr int64_t kTapCost = 2;
constexpr int64_t kWeightCost = 8;
constexpr int64_t kPartialSumCost = 32;

}  // namespace

// Parts of the lines repeat the expansion where they meet, and each reads all the weights. Parts of
// the panels have to add up their projections.
Division Divide(const DepthwiseBlock& block) {
  const Convolution& convolution = block.convolution;
  const auto& [z, y, x] = convolution.axes;
  const Panels panels(convolution.channels);
  const int64_t inputs = block.expand.packed != nullptr ? block.input_channels : 0;
  const int64_t outputs = block.project.packed != nullptr ? block.output_channels : 0;
  const int64_t all_lines = convolution.batch * y.output;
  const int64_t threads = AvailableThreads();
  Division best;
  for (int64_t parts = 1; parts <= std::min(threads, panels.count()); ++parts) {
    const int64_t line_parts = std::min(threads / parts, all_lines);
    const int64_t lines = DivideUp(all_lines, line_parts);
    const int64_t overlap = line_parts > convolution.batch ? y.extent() / 2 : 0;
    const int64_t channels =
        std::min(DivideUp(panels.count(), parts) * panels.full_width, convolution.channels);
    const int64_t per_channel = (((lines * y.stride) + overlap) * x.input * inputs) +
                                (lines * x.output * (outputs + (kTapCost * convolution.taps()))) +
                                (kWeightCost * (inputs + outputs));
    const int64_t cost =
        (channels * per_channel) + (parts > 1 ? kPartialSumCost * lines * x.output * outputs : 0);
    if (cost < best.cost) best = {line_parts, parts, cost};
  }
  return best;
}

Banding::Banding(const DepthwiseBlock& block, const Division& division) {
  const auto& [z, y, x] = block.convolution.axes;
  const Panels panels(block.convolution.channels);
  const int64_t own_panels = DivideUp(panels.count(), division.panel_parts);
  const int64_t channels = std::min(own_panels * panels.full_width, panels.columns);
  const int64_t share =
      std::min(DivideUp(block.convolution.batch * y.output, division.line_parts), y.output);
  const int64_t wanted = std::max(kBandBudget / (channels * ((y.stride * x.input) + x.output)),
                                  DivideUp(kMinBandPixels, x.output));
  // A single band needs only one ring, and reads the weights once. But it leaves nothing to
  // balance between parts of the lines.
  const bool fits = division.line_parts == 1 && share * x.output * channels <= kSingleBandBudget;
  lines = fits ? share : DivideUp(share, DivideUp(share, wanted));
  keeps_lines = lines < share;
  shares_projection = block.project.packed != nullptr && division.panel_parts > 1 &&
                      division.line_parts == 1 && lines == block.convolution.batch * y.output;
  ring_lines = std::min(((lines - 1) * y.stride) + y.extent(), y.input);
  const int64_t ring_size = ring_lines * x.input * panels.full_width;
  // With no later band to keep lines for, all the panels can use the same warm memory.
  ring_step = keeps_lines ? ring_size : 0;
  if (block.expand.packed != nullptr) rings_size = ring_size + ((own_panels - 1) * ring_step);
  // An odd number of vectors, so that pixels spread over the sets of the cache.
  filtered_stride = (DivideUp(channels, panels.lanes) | 1) * panels.lanes;
  if (block.project.packed != nullptr) filtered_size = lines * x.output * filtered_stride;
}

int64_t Stretch::Claim(int64_t most, bool may_shorten) {
  const int64_t least = may_shorten && is_shared ? DivideUp(most, 2) : most;
  int64_t before = unclaimed.load();
  int64_t count = 0;
  do {
    count = std::min(std::clamp(before / 2, least, most), before);
  } while (!unclaimed.compare_exchange_weak(before, before - count));
  return count;
}

std::vector<Stretch> StretchesOf(const Division& division, int64_t lines) {
  std::vector<Stretch> stretches(DivideUp(division.line_parts, 2) * division.panel_parts);
  for (int64_t i = 0; Stretch& stretch : stretches) {
    const int64_t first = i++ / division.panel_parts * 2;
    const int64_t last = std::min(first + 2, division.line_parts);
    stretch.lines = {lines * first / division.line_parts, lines * last / division.line_parts};
    stretch.is_shared = last - first == 2;
    stretch.unclaimed = stretch.lines.size();
  }
  return stretches;
}

}  // namespace mxnet::cpu::depthwise
