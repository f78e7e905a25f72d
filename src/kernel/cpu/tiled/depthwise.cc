// The images between the stages are the largest in the network, and little arithmetic is done on
// them. So they are never stored whole: each thread takes a band of a few lines through all the
// stages, in buffers that stay in its cache.
#include "kernel/cpu/tiled/depthwise.h"

#include <algorithm>
#include <vector>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/depthwise_division.h"
#include "kernel/cpu/tiled/depthwise_line.h"
#include "kernel/cpu/tiled/finish_rows.h"
#include "kernel/cpu/tiled/panel_product.h"
#include "kernel/cpu/tiled/skipping_product.h"

namespace mxnet::cpu {
namespace {

using depthwise::Banding;
using depthwise::Division;
using depthwise::Range;
using depthwise::Stretch;

// Blocks of all shapes ask for the same room, so that the pool gives each thread the memory that is
// in its cache already.
constexpr int64_t kRoomStep = 256 << 10;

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
  Worker(const DepthwiseBlock& block, const Banding& banding, Stretch& stretch, Range panels,
         const float* data, float* output, float* room, Scratch scratch)
      : block_(block),
        banding_(banding),
        stretch_(stretch),
        y_(block.convolution.axes[1]),
        x_(block.convolution.axes[2]),
        panels_(block.convolution.channels),
        own_panels_(panels),
        own_channels_{panels_.first(panels.begin),
                      std::min(panels_.first(panels.end), panels_.columns)},
        data_(data),
        output_(output),
        rings_(room),
        filtered_(room + banding.rings_size),
        scratch_(scratch) {
    starts_.reserve(((banding.lines - 1) * y_.stride) + y_.extent());
  }

  void Run(bool goes_up) {
    int64_t edge = goes_up ? stretch_.lines.end : stretch_.lines.begin;
    Range held = {};  // The lines of the input that are in the rings.
    for (bool is_first = true;; is_first = false) {
      const int64_t image = (goes_up ? edge - 1 : edge) / y_.output;
      const int64_t line = edge - (image * y_.output);
      const int64_t remaining = goes_up ? line : y_.output - line;
      const int64_t count =
          stretch_.Claim(std::min(banding_.lines, remaining), banding_.keeps_lines);
      if (count == 0) return;
      edge += goes_up ? -count : count;

      const int64_t top = goes_up ? line - count : line;
      const Range inputs = InputsOf({top, top + count});
      const int64_t next_top = goes_up ? top - count : top + count;
      const Range next = InputsOf({next_top, next_top + count}).Without(inputs);
      const float* const pixels = data_ + (image * y_.input * LineSize());
      if (held.size() == 0) ring_start_ = inputs.begin;
      RunBand(pixels,
              {.lines = {top, top + count},
               .fresh = inputs.Without(held),
               .first_pixel = ((image * y_.output) + top) * x_.output,
               .is_first = is_first,
               .next_inputs = std::span(pixels + (next.begin * LineSize()),
                                        banding_.keeps_lines ? next.size() * LineSize() : 0)});
      held = banding_.keeps_lines && count < remaining ? inputs : Range{};
    }
  }

  // Called by another thread, which starts from the last panel. It has to fetch all the filtered
  // pixels, which one panel does not pay for.
  void HelpToProject() const {
    if (stretch_.unprojected < 2) return;
    for (int64_t panel = output_panels_.count() - 1; --stretch_.unprojected >= 0; --panel) {
      ProjectPanel(0, y_.output * x_.output, panel,
                   ProjectionPanel(std::max<int64_t>(panel - 1, 0)));
    }
  }

 private:
  bool expands() const { return block_.expand.packed != nullptr; }
  bool projects() const { return block_.project.packed != nullptr; }

  // With the padding.
  Range WindowsOf(Range lines) const {
    return {(lines.begin * y_.stride) - y_.pad,
            ((lines.end - 1) * y_.stride) - y_.pad + y_.extent()};
  }

  Range InputsOf(Range lines) const {
    const auto [begin, end] = WindowsOf(lines);
    return {std::clamp<int64_t>(begin, 0, y_.input), std::clamp<int64_t>(end, 0, y_.input)};
  }

  void RunBand(const float* pixels, const Band& band) {
    ListStarts(band.lines);
    for (int64_t panel = own_panels_.begin; panel < own_panels_.end; ++panel) {
      if (!expands()) {
        Filter(pixels + panels_.first(panel), band, panel);
        continue;
      }
      const int64_t place = panel - own_panels_.begin;
      float* const ring = rings_ + (place * banding_.ring_step);
      // After the first band the weights are in the cache, so the inputs are fetched in their
      // place.
      const Range part = Range::Share(std::ssize(band.next_inputs), own_panels_.size(), place);
      if (band.is_first) FetchFilters(panel);
      Expand(
          pixels, band.fresh, panel, ring,
          band.is_first ? WeightsAfter(panel) : band.next_inputs.subspan(part.begin, part.size()));
      Filter(ring, band, panel);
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
  int64_t SlotOf(int64_t line) const {
    const int64_t slot = (line - ring_start_) % banding_.ring_lines;
    return slot < 0 ? slot + banding_.ring_lines : slot;
  }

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
      const int64_t count = std::min(lines.end - line, banding_.ring_lines - SlotOf(line));
      product.left = pixels + (line * x_.input * depth);
      product.rows = count * x_.input;
      product.result = ring + (SlotOf(line) * x_.input * stride);
      Multiply(product);
      line += count;
    }
  }

  void ListStarts(Range lines) {
    starts_.clear();
    const auto [begin, end] = WindowsOf(lines);
    for (int64_t line = begin; line < end; ++line) {
      if (line < 0 || line >= y_.input) {
        starts_.push_back(DepthwiseLines::kPadding);
      } else {
        starts_.push_back((expands() ? SlotOf(line) : line) * x_.input);
      }
    }
  }

  void Filter(const float* source, const Band& band, int64_t panel) const {
    const int64_t channel = panels_.first(panel);
    const int64_t offset =
        projects() ? channel - own_channels_.begin : (band.first_pixel * panels_.columns) + channel;
    Convolve({.y = y_,
              .x = x_,
              .count = band.lines.size(),
              .source = source,
              .pixel_stride = expands() ? panels_.stride(panel) : panels_.columns,
              .starts = starts_,
              .panel = block_.depthwise.packed + (channel * y_.kernel * x_.kernel),
              .panel_stride = panels_.stride(panel),
              .width = panels_.width(panel),
              .result = (projects() ? filtered_ : output_) + offset,
              .result_stride = projects() ? banding_.filtered_stride : panels_.columns,
              .epilogue = block_.depthwise.epilogue.From(channel, offset)});
  }

  // The rows of a panel of the projection that this thread's channels meet.
  std::span<const float> ProjectionPanel(int64_t panel) const {
    const int64_t stride = output_panels_.stride(panel);
    return std::span(block_.project.packed + (output_panels_.first(panel) * panels_.columns) +
                         (own_channels_.begin * stride),
                     own_channels_.size() * stride);
  }

  void Project(int64_t first_pixel, int64_t pixels, std::span<const float> upcoming) const {
    const int64_t count = output_panels_.count();
    const int64_t skipping = SkippingGroups(pixels) * PanelsPerGroup();
    if (banding_.shares_projection) stretch_.unprojected = count - skipping;
    if (skipping > 0) ProjectGroups(first_pixel, pixels, skipping / PanelsPerGroup());
    for (int64_t panel = skipping; panel < count; ++panel) {
      if (banding_.shares_projection && --stretch_.unprojected < 0) return;
      ProjectPanel(first_pixel, pixels, panel,
                   panel + 1 < count ? ProjectionPanel(panel + 1) : upcoming);
    }
  }

  // How many groups of panels should skip the zeros of the filtered pixels. That changes the
  // rounding, so it is only for bands that are the same in each run.
  int64_t SkippingGroups(int64_t pixels) const {
    if (!block_.may_skip_zeros || stretch_.is_shared) return 0;
    const float* const sample = filtered_ + (pixels / 2 * banding_.filtered_stride);
    if (!HasManyZeros(std::span(sample, own_channels_.size()), pixels)) return 0;
    return block_.output_channels / (PanelsPerGroup() * output_panels_.full_width);
  }

  void ProjectGroups(int64_t first_pixel, int64_t pixels, int64_t groups) const {
    std::vector<int64_t> rows(pixels);
    for (int64_t i = 0; i < pixels; ++i) rows[i] = i * banding_.filtered_stride;
    static constexpr int64_t kOneTap[] = {0};
    const int64_t offset = first_pixel * block_.output_channels;
    Multiply(SkippingProduct{.left = filtered_,
                             .row_offsets = rows,
                             .taps = kOneTap,
                             .depth = own_channels_.size(),
                             .panels = ProjectionPanel(0).data(),
                             .groups = groups,
                             .result = output_ + offset,
                             .result_stride = block_.output_channels,
                             .epilogue = block_.project.epilogue.From(0, offset),
                             .panel_rows = panels_.columns},
             scratch_);
  }

  void ProjectPanel(int64_t first_pixel, int64_t pixels, int64_t panel,
                    std::span<const float> upcoming) const {
    const int64_t column = output_panels_.first(panel);
    const int64_t offset = (first_pixel * block_.output_channels) + column;
    Multiply({.left = filtered_,
              .rows = pixels,
              .row_stride = banding_.filtered_stride,
              .depth = own_channels_.size(),
              .panel = ProjectionPanel(panel).data(),
              .width = output_panels_.width(panel),
              .result = output_ + offset,
              .result_stride = block_.output_channels,
              .epilogue = block_.project.epilogue.From(column, offset),
              .upcoming = upcoming,
              .is_result_cold = true});
  }

  const DepthwiseBlock& block_;
  const Banding& banding_;
  Stretch& stretch_;
  WindowAxis y_;
  WindowAxis x_;
  Panels panels_;
  Panels output_panels_{block_.output_channels};
  Range own_panels_;
  Range own_channels_;
  const float* data_;
  float* output_;
  float* rings_;
  float* filtered_;
  Scratch scratch_;
  int64_t ring_start_ = 0;
  std::vector<int64_t> starts_;
};

}  // namespace

void Convolve(const DepthwiseBlock& block, const float* data, float* output, Scratch scratch) {
  const Convolution& convolution = block.convolution;
  const Division division = depthwise::Divide(block);
  const int64_t pixels = convolution.batch * convolution.output_pixels();
  const int64_t size = pixels * block.output_channels;
  const bool has_partial_sums = division.panel_parts > 1 && block.project.packed != nullptr;
  DepthwiseBlock shared = block;
  storage::Buffer sums;
  if (has_partial_sums) {
    shared.project.epilogue = {};
    sums = scratch.Take<float>(division.panel_parts * size);
  }
  const Banding banding(block, division);
  const int64_t parts = division.line_parts * division.panel_parts;
  const int64_t room_size = RoundUp(banding.rings_size + banding.filtered_size, kRoomStep);
  const storage::Buffer rooms = scratch.Take<float>(parts * room_size);

  std::vector<Stretch> stretches =
      StretchesOf(division, convolution.batch * convolution.axes[1].output);
  const auto worker = [&](int64_t part) {
    const int64_t pair = part / division.panel_parts / 2;
    const int64_t panel_part = part % division.panel_parts;
    return Worker(
        shared, banding, stretches[(pair * division.panel_parts) + panel_part],
        Range::Share(Panels(convolution.channels).count(), division.panel_parts, panel_part), data,
        has_partial_sums ? sums.data<float>() + (panel_part * size) : output,
        rooms.data<float>() + (part * room_size), scratch);
  };
  ParallelFor(parts, 1 + (division.cost / 16), [&](int64_t begin, int64_t end) {
    const FlushDenormals flush;
    for (int64_t part = begin; part < end; ++part) {
      worker(part).Run(/*goes_up=*/part / division.panel_parts % 2 == 1);
    }
    if (banding.shares_projection) worker(end % parts).HelpToProject();
  });
  if (has_partial_sums) {
    FinishRows(sums.data<float>(), division.panel_parts, pixels, block.output_channels,
               block.project.epilogue, output);
  }
}

}  // namespace mxnet::cpu
