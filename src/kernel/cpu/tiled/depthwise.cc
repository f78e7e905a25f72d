// The images between the stages are the largest in the network, and little arithmetic is done on
// them. So they are never stored whole: each thread takes a band of a few lines through all the
// stages, in buffers that stay in its cache.
#include "kernel/cpu/tiled/depthwise.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/depthwise_line.h"
#include "kernel/cpu/tiled/finish_rows.h"
#include "kernel/cpu/tiled/panel_product.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kBandBudget = 48 << 10;  // In elements, for the buffers of one thread.
// A band of fewer pixels would not pay for reading the weights again.
constexpr int64_t kMinBandPixels = 16 * kTileRows;

// What other work costs, in multiplications of a matrix product.
constexpr int64_t kTapCost = 2;
constexpr int64_t kWeightCost = 8;
constexpr int64_t kPartialSumCost = 32;

struct Range {
  int64_t begin;
  int64_t end;

  static Range Share(int64_t count, int64_t parts, int64_t part) {
    return {count * part / parts, count * (part + 1) / parts};
  }
  int64_t size() const { return end - begin; }
};

// Threads share out the lines of the output, and the panels of the depthwise channels.
struct Division {
  int64_t line_parts = 1;
  int64_t panel_parts = 1;
  int64_t cost = std::numeric_limits<int64_t>::max();  // For the busiest thread.
};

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

// Some lines of one image, which go through all the stages together.
struct Band {
  Range lines;  // Of the output.
  Range fresh;  // The lines of the input that the band before did not need.
  int64_t first_pixel;
  bool is_first;
  std::span<const float> next_inputs;
};

// One thread's share of the work.
class Worker {
 public:
  Worker(const DepthwiseBlock& block, Range panels, const float* data, float* output,
         Scratch scratch)
      : block_(block),
        y_(block.convolution.axes[1]),
        x_(block.convolution.axes[2]),
        panels_(block.convolution.channels),
        own_panels_(panels),
        own_channels_{panels_.first(panels.begin),
                      std::min(panels_.first(panels.end), panels_.columns)},
        data_(data),
        output_(output),
        // An odd number of vectors, so that pixels spread over the sets of the cache.
        filtered_stride_((DivideUp(own_channels_.size(), panels_.lanes) | 1) * panels_.lanes) {
    const int64_t per_line = own_channels_.size() * ((y_.stride * x_.input) + x_.output);
    band_lines_ =
        std::min(std::max(kBandBudget / per_line, DivideUp(kMinBandPixels, x_.output)), y_.output);
    ring_lines_ = std::min(((band_lines_ - 1) * y_.stride) + y_.extent(), y_.input);
    if (expands()) expanded_ = scratch.Take<float>(panels.size() * RingSize());
    if (projects()) filtered_ = scratch.Take<float>(band_lines_ * x_.output * filtered_stride_);
    window_.reserve(y_.kernel);
  }

  // `lines` counts through the whole batch.
  void Run(Range lines) {
    for (int64_t image = lines.begin / y_.output; image * y_.output < lines.end; ++image) {
      const int64_t first = image * y_.output;
      RunImage(image,
               {std::max<int64_t>(lines.begin - first, 0), std::min(lines.end - first, y_.output)});
    }
  }

 private:
  bool expands() const { return block_.expand.packed != nullptr; }
  bool projects() const { return block_.project.packed != nullptr; }
  int64_t RingSize() const { return ring_lines_ * x_.input * panels_.full_width; }

  void RunImage(int64_t image, Range lines) {
    const float* const pixels = data_ + (image * y_.input * LineSize());
    const int64_t bands = DivideUp(lines.size(), band_lines_);
    ring_start_ = std::max<int64_t>((lines.begin * y_.stride) - y_.pad, 0);
    // With no later band to keep lines for, all the panels can use the same warm memory.
    ring_step_ = bands > 1 ? RingSize() : 0;
    Band band = {};
    for (int64_t i = 0; i < bands; ++i) {
      const Range share = Range::Share(lines.size(), bands, i);
      band.lines = {lines.begin + share.begin, lines.begin + share.end};
      band.fresh = {std::max((band.lines.begin * y_.stride) - y_.pad, band.fresh.end),
                    std::min(((band.lines.end - 1) * y_.stride) - y_.pad + y_.extent(), y_.input)};
      band.first_pixel = ((image * y_.output) + band.lines.begin) * x_.output;
      band.is_first = i == 0;
      const int64_t ahead = std::min(share.size() * y_.stride, y_.input - band.fresh.end);
      band.next_inputs =
          std::span(pixels + (band.fresh.end * LineSize()), i + 1 < bands ? ahead * LineSize() : 0);
      RunBand(pixels, band);
    }
  }

  void RunBand(const float* pixels, const Band& band) {
    for (int64_t panel = own_panels_.begin; panel < own_panels_.end; ++panel) {
      if (!expands()) {
        Filter(pixels + panels_.first(panel), band.lines, panel, band.first_pixel);
        continue;
      }
      const int64_t place = panel - own_panels_.begin;
      float* const ring = expanded_.data<float>() + (place * ring_step_);
      // After the first band the weights are in the cache, so the inputs are fetched in their
      // place.
      const Range part = Range::Share(std::ssize(band.next_inputs), own_panels_.size(), place);
      if (band.is_first) FetchFilters(panel);
      Expand(
          pixels, band.fresh, panel, ring,
          band.is_first ? WeightsAfter(panel) : band.next_inputs.subspan(part.begin, part.size()));
      Filter(ring, band.lines, panel, band.first_pixel);
    }
    if (projects()) Project(band.first_pixel, band.lines.size() * x_.output, band.next_inputs);
  }

  int64_t LineSize() const { return x_.input * block_.input_channels; }

  std::span<const float> ExpansionPanel(int64_t panel) const {
    return std::span(block_.expand.packed + (panels_.first(panel) * block_.input_channels),
                     panels_.stride(panel) * block_.input_channels);
  }

  std::span<const float> WeightsAfter(int64_t panel) const {
    if (panel + 1 < own_panels_.end) return ExpansionPanel(panel + 1);
    return projects() ? ProjectionPanel(0) : std::span<const float>();
  }

  // They are too few for the processor to see a pattern before it has waited for each.
  void FetchFilters(int64_t panel) const {
    const auto fetch = [&](const float* values, int64_t per_channel) {
      constexpr int64_t kCacheLine = 16;
      if (values == nullptr) return;
      for (int64_t i = 0; i < panels_.width(panel) * per_channel; i += kCacheLine) {
        __builtin_prefetch(values + (panels_.first(panel) * per_channel) + i);
      }
    };
    for (const Epilogue* epilogue : {&block_.expand.epilogue, &block_.depthwise.epilogue}) {
      fetch(epilogue->scale, 1);
      fetch(epilogue->shift, 1);
    }
    fetch(block_.depthwise.packed, y_.kernel * x_.kernel);
  }

  // A ring holds the latest lines of the expanded image, in the channels of one panel.
  int64_t SlotOf(int64_t line) const { return (line - ring_start_) % ring_lines_; }

  void Expand(const float* pixels, Range lines, int64_t panel, float* ring,
              std::span<const float> upcoming) const {
    const int64_t depth = block_.input_channels;
    const int64_t stride = panels_.stride(panel);
    PanelProduct product = {.row_stride = depth,
                            .depth = depth,
                            .panel = ExpansionPanel(panel).data(),
                            .width = panels_.width(panel),
                            .result_stride = stride,
                            .epilogue = block_.expand.epilogue.From(panels_.first(panel), 0),
                            .upcoming = upcoming};
    for (int64_t line = lines.begin; line < lines.end;) {
      const int64_t count = std::min(lines.end - line, ring_lines_ - SlotOf(line));
      product.left = pixels + (line * x_.input * depth);
      product.rows = count * x_.input;
      product.result = ring + (SlotOf(line) * x_.input * stride);
      Multiply(product);
      line += count;
    }
  }

  void Filter(const float* source, Range band, int64_t panel, int64_t first_pixel) {
    const int64_t channel = panels_.first(panel);
    const float* const filters = block_.depthwise.packed + (channel * y_.kernel * x_.kernel);
    DepthwiseLine line = {.axis = x_,
                          .pixel_stride = expands() ? panels_.stride(panel) : panels_.columns,
                          .panel_stride = panels_.stride(panel),
                          .width = panels_.width(panel),
                          .result_stride = projects() ? filtered_stride_ : panels_.columns};
    float* const result = projects() ? filtered_.data<float>() : output_;
    int64_t offset =
        projects() ? channel - own_channels_.begin : (first_pixel * panels_.columns) + channel;
    for (int64_t row = band.begin; row < band.end; ++row) {
      window_.clear();
      line.panel = filters;
      for (int64_t tap = 0; tap < y_.kernel; ++tap) {
        const int64_t from = (row * y_.stride) - y_.pad + (tap * y_.dilation);
        if (from < 0) {
          line.panel += x_.kernel * line.panel_stride;
        } else if (from < y_.input) {
          const int64_t slot = expands() ? SlotOf(from) : from;
          window_.push_back(source + (slot * x_.input * line.pixel_stride));
        }
      }
      line.lines = window_;
      line.result = result + offset;
      line.epilogue = block_.depthwise.epilogue.From(channel, offset);
      Convolve(line);
      offset += x_.output * line.result_stride;
    }
  }

  // The rows of a panel of the projection that this thread's channels meet.
  std::span<const float> ProjectionPanel(int64_t panel) const {
    const int64_t stride = output_panels_.stride(panel);
    return std::span(block_.project.packed + (output_panels_.first(panel) * panels_.columns) +
                         (own_channels_.begin * stride),
                     own_channels_.size() * stride);
  }

  void Project(int64_t first_pixel, int64_t pixels, std::span<const float> upcoming) const {
    for (int64_t panel = 0; panel < output_panels_.count(); ++panel) {
      const int64_t column = output_panels_.first(panel);
      const int64_t offset = (first_pixel * block_.output_channels) + column;
      Multiply(
          {.left = filtered_.data<float>(),
           .rows = pixels,
           .row_stride = filtered_stride_,
           .depth = own_channels_.size(),
           .panel = ProjectionPanel(panel).data(),
           .width = output_panels_.width(panel),
           .result = output_ + offset,
           .result_stride = block_.output_channels,
           .epilogue = block_.project.epilogue.From(column, offset),
           .upcoming = panel + 1 < output_panels_.count() ? ProjectionPanel(panel + 1) : upcoming,
           .is_result_cold = true});
    }
  }

  const DepthwiseBlock& block_;
  WindowAxis y_;
  WindowAxis x_;
  Panels panels_;
  Panels output_panels_{block_.output_channels};
  Range own_panels_;
  Range own_channels_;
  const float* data_;
  float* output_;
  int64_t filtered_stride_;
  int64_t band_lines_ = 0;
  int64_t ring_lines_ = 0;
  int64_t ring_start_ = 0;
  int64_t ring_step_ = 0;  // From the ring of one panel to the next.
  storage::Buffer expanded_;
  storage::Buffer filtered_;
  std::vector<const float*> window_;
};

}  // namespace

void Convolve(const DepthwiseBlock& block, const float* data, float* output, Scratch scratch) {
  const Convolution& convolution = block.convolution;
  const Division division = Divide(block);
  const int64_t pixels = convolution.batch * convolution.output_pixels();
  const int64_t size = pixels * block.output_channels;
  const bool has_partial_sums = division.panel_parts > 1 && block.project.packed != nullptr;
  DepthwiseBlock shared = block;
  storage::Buffer sums;
  if (has_partial_sums) {
    shared.project.epilogue = {};
    sums = scratch.Take<float>(division.panel_parts * size);
  }
  const auto run = [&](int64_t begin, int64_t end) {
    const FlushDenormals flush;
    for (int64_t part = begin; part < end; ++part) {
      const int64_t panel_part = part % division.panel_parts;
      Worker(shared,
             Range::Share(Panels(convolution.channels).count(), division.panel_parts, panel_part),
             data, has_partial_sums ? sums.data<float>() + (panel_part * size) : output, scratch)
          .Run(Range::Share(convolution.batch * convolution.axes[1].output, division.line_parts,
                            part / division.panel_parts));
    }
  };
  ParallelFor(division.line_parts * division.panel_parts, 1 + (division.cost / 16), run);
  if (has_partial_sums) {
    FinishRows(sums.data<float>(), division.panel_parts, pixels, block.output_channels,
               block.project.epilogue, output);
  }
}

}  // namespace mxnet::cpu
