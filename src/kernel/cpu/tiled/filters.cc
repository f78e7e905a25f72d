#include "kernel/cpu/tiled/filters.h"

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/filters.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

#ifndef MXWEAVE_KERNEL_CPU_TILED_FILTERS_ONCE_
#define MXWEAVE_KERNEL_CPU_TILED_FILTERS_ONCE_
namespace mxnet::cpu {

// One element of a filter: where it is in the weight, and which row of a panel it belongs to.
struct FilterElement {
  int64_t offset;
  int64_t row;
};

// The same few elements, which are neighbours in the weight, of each filter in a panel.
struct Run {
  std::span<const FilterElement> elements;
  int64_t filter_stride;
  int64_t width;
  int64_t stride;
};

}  // namespace mxnet::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// The padding becomes zero.
void PackRun(const Run& run, const float* weight, float* panel) {
  const Part part = {run.elements.size()};
  weight += run.elements[0].offset;
  for (int64_t first = 0; first < run.width; first += kLanes) {
    Square square;
    if (run.filter_stride == 1 && part.count == 1) {
      square[0] = Part{static_cast<size_t>(run.width - first)}.Load(weight + first);
    } else {
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        square[i] = first + i < run.width ? part.Load(weight + ((first + i) * run.filter_stride))
                                          : Splat(0);
      }
      Transpose(square);
    }
    for (size_t i = 0; i < part.count; ++i) {
      Whole().Store(square[i], panel + (run.elements[i].row * run.stride) + first);
    }
  }
}

void UnpackRun(const Run& run, const float* panel, int64_t copies, int64_t copy_step,
               float* weight) {
  const Part part = {run.elements.size()};
  weight += run.elements[0].offset;
  for (int64_t first = 0; first < run.width; first += kLanes) {
    Square square;
    square.fill(Splat(0));
    for (size_t i = 0; i < part.count; ++i) {
      const float* const from = panel + (run.elements[i].row * run.stride) + first;
      for (int64_t copy = 0; copy < copies; ++copy) {
        square[i] = square[i] + Whole().Load(from + (copy * copy_step));
      }
    }
    Transpose(square);
    for (int i = 0; i < std::min<int64_t>(kLanes, run.width - first); ++i) {
      part.Store(square[i], weight + ((first + i) * run.filter_stride));
    }
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {
namespace {

// In the order of memory.
std::vector<FilterElement> ElementsOf(const FilterLayout& layout, RowOrder order) {
  const bool taps_are_inner = std::abs(layout.tap_stride) < layout.channel_stride;
  std::vector<FilterElement> elements(layout.channels * layout.taps);
  for (int64_t c = 0; c < layout.channels; ++c) {
    for (int64_t tap = 0; tap < layout.taps; ++tap) {
      const auto place = [&](bool by_channel, int64_t index) {
        return by_channel ? (c * layout.taps) + index : (index * layout.channels) + c;
      };
      elements[place(taps_are_inner, layout.tap_stride < 0 ? layout.taps - 1 - tap : tap)] = {
          layout.first + (c * layout.channel_stride) + (tap * layout.tap_stride),
          place(order != RowOrder::kByTap, tap)};
    }
  }
  return elements;
}

// Calls `visit(run, offset of its panel in the weight, and among the packed)`.
template <class Visit>
void ForEachRun(const FilterLayout& layout, RowOrder order, const Visit& visit) {
  Panels panels(layout.filters);
  if (order == RowOrder::kByChannelInVectors) panels.full_width = panels.lanes;
  const std::vector<FilterElement> elements = ElementsOf(layout, order);
  std::vector<size_t> starts = {0};
  for (size_t i = 1; i < elements.size(); ++i) {
    const bool is_full = std::cmp_equal(i - starts.back(), panels.lanes);
    if (is_full || elements[i].offset != elements[i - 1].offset + 1) starts.push_back(i);
  }
  const int64_t runs = std::ssize(starts);
  starts.push_back(elements.size());
  ParallelFor(panels.count() * runs, 4 * panels.full_width, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t panel = index / runs;
      const int64_t run = index % runs;
      visit(Run{std::span(elements).subspan(starts[run], starts[run + 1] - starts[run]),
                layout.filter_stride, panels.width(panel), panels.stride(panel)},
            panels.first(panel) * layout.filter_stride, panels.first(panel) * std::ssize(elements));
    }
  });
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
  const auto pack = MXWEAVE_BEST_VERSION(PackRun);
  ForEachRun(layout, order, [&](const Run& run, int64_t in_weight, int64_t in_packed) {
    pack(run, weight + in_weight, packed + in_packed);
  });
}

void UnpackFilters(const FilterLayout& layout, RowOrder order, const float* packed, int64_t copies,
                   float* weight) {
  const auto unpack = MXWEAVE_BEST_VERSION(UnpackRun);
  const int64_t size = PackedSize(layout);
  ForEachRun(layout, order, [&](const Run& run, int64_t in_weight, int64_t in_packed) {
    unpack(run, packed + in_packed, copies, size, weight + in_weight);
  });
}

}  // namespace mxnet::cpu
#endif
