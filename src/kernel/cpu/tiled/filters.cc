#include "kernel/cpu/tiled/filters.h"

#include "base/parallel.h"
#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/filters.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// One row of a panel, whose elements lie `step` apart in the weight. The padding becomes zero.
void GatherRow(const float* weight, int64_t step, int64_t width, int64_t stride, float* row) {
  int64_t i = 0;
  if (step < INT32_MAX / kLanes) {
    const hn::RebindToSigned<Floats> integers;
    const auto offsets = hn::Mul(hn::Iota(integers, 0), hn::Set(integers, step));
    for (; i + kLanes <= width; i += kLanes) {
      Whole().Store(step == 1 ? Whole().Load(weight + i)
                              : hn::GatherIndex(Floats(), weight + (i * step), offsets),
                    row + i);
    }
  }
  for (; i < stride; ++i) row[i] = i < width ? weight[i * step] : 0;
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {
namespace {

constexpr int64_t kChannelsPerPiece = 16;

// Calls `visit(weight offset, packed offset, panel)` for each row of each panel.
template <class Visit>
void ForEachRow(const FilterLayout& layout, RowOrder order, const Panels& panels,
                const Visit& visit) {
  const int64_t pieces = DivideUp(layout.channels, kChannelsPerPiece);
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t panel = piece / pieces;
      const int64_t stride = panels.stride(panel);
      const int64_t first = piece % pieces * kChannelsPerPiece;
      for (int64_t c = first; c < std::min(first + kChannelsPerPiece, layout.channels); ++c) {
        for (int64_t tap = 0; tap < layout.taps; ++tap) {
          const int64_t row =
              order == RowOrder::kByTap ? (tap * layout.channels) + c : (c * layout.taps) + tap;
          visit(layout.first + (panels.first(panel) * layout.filter_stride) +
                    (c * layout.channel_stride) + (tap * layout.tap_stride),
                (panels.first(panel) * layout.channels * layout.taps) + (row * stride), panel);
        }
      }
    }
  };
  ParallelFor(panels.count() * pieces, kChannelsPerPiece * layout.taps * panels.full_width, run);
}

}  // namespace

FilterLayout::FilterLayout(const Convolution& convolution)
    : filters(convolution.filters),
      channels(convolution.channels / convolution.groups),
      taps(convolution.taps()),
      filter_stride(channels * taps),
      channel_stride(convolution.weight_channels_last ? 1 : taps),
      tap_stride(convolution.weight_channels_last ? channels : 1) {}

FilterLayout::FilterLayout(int64_t num_filters, int64_t depth, bool is_transposed)
    : filters(num_filters),
      channels(depth),
      taps(1),
      filter_stride(is_transposed ? 1 : depth),
      channel_stride(is_transposed ? num_filters : 1),
      tap_stride(0) {}

FilterLayout FilterLayout::Reversed() const {
  FilterLayout reversed = *this;
  std::swap(reversed.filters, reversed.channels);
  std::swap(reversed.filter_stride, reversed.channel_stride);
  reversed.first += (taps - 1) * tap_stride;
  reversed.tap_stride = -tap_stride;
  return reversed;
}

int64_t PackedSize(const FilterLayout& layout) {
  return Panels(layout.filters).padded_columns() * layout.channels * layout.taps;
}

void PackFilters(const FilterLayout& layout, RowOrder order, const float* weight, float* packed) {
  const Panels panels(layout.filters);
  const auto gather = MXWEAVE_BEST_VERSION(GatherRow);
  ForEachRow(layout, order, panels, [&](int64_t from, int64_t to, int64_t panel) {
    gather(weight + from, layout.filter_stride, panels.width(panel), panels.stride(panel),
           packed + to);
  });
}

void UnpackFilters(const FilterLayout& layout, RowOrder order, const float* packed, int64_t copies,
                   float* weight) {
  const Panels panels(layout.filters);
  const int64_t size = PackedSize(layout);
  ForEachRow(layout, order, panels, [&](int64_t to, int64_t from, int64_t panel) {
    const int64_t width = panels.width(panel);
    for (int64_t i = 0; i < width; ++i) {
      float sum = packed[from + i];
      for (int64_t copy = 1; copy < copies; ++copy) sum += packed[(copy * size) + from + i];
      weight[to + (i * layout.filter_stride)] = sum;
    }
  });
}

}  // namespace mxnet::cpu
#endif
