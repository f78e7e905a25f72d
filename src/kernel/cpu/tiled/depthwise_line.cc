#include "kernel/cpu/tiled/depthwise_line.h"

#include <utility>

#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/depthwise_line.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// Neighbouring windows from `first` on, which share the loads of the filter. Only a single one may
// reach past the image.
template <int kWindows, class Access>
HWY_INLINE void SumWindows(const DepthwiseLines& lines, int64_t line, int64_t channel,
                           int64_t first, Access access, const Finisher<Access>& finisher) {
  const WindowAxis& axis = lines.x;
  const int64_t window_stride = axis.stride * lines.pixel_stride;
  Vector sums[kWindows];
#pragma GCC unroll 4
  for (Vector& sum : sums) sum = Splat(0);
  for (int64_t row = 0; row < lines.y.kernel; ++row) {
    const float* const pixels = lines.Input(line, row);
    if (pixels == nullptr) continue;
    const float* filter = lines.panel + (row * axis.kernel * lines.panel_stride) + channel;
    int64_t x = (first * axis.stride) - axis.pad;
    for (int64_t tap = 0; tap < axis.kernel;
         ++tap, x += axis.dilation, filter += lines.panel_stride) {
      if (kWindows == 1 && (x < 0 || x >= axis.input)) continue;
      const Vector weight = Whole().Load(filter);
      const float* const from = pixels + (x * lines.pixel_stride) + channel;
#pragma GCC unroll 4
      for (int i = 0; i < kWindows; ++i) {
        sums[i] = hn::MulAdd(access.Load(from + (i * window_stride)), weight, sums[i]);
      }
    }
  }
  const int64_t pixel = (line * axis.output) + first;
#pragma GCC unroll 4
  for (int i = 0; i < kWindows; ++i) {
    finisher.Store(sums[i], lines.result, ((pixel + i) * lines.result_stride) + channel);
  }
}

template <class Access>
void SlideAnyWindow(const DepthwiseLines& lines, int64_t channel, Access access) {
  constexpr int kTogether = 4;
  const WindowAxis& axis = lines.x;
  const Finisher finisher(lines.epilogue, channel, access);
  const int64_t reach = ((kTogether - 1) * axis.stride) + axis.extent();
  for (int64_t line = 0; line < lines.count; ++line) {
    for (int64_t window = 0; window < axis.output;) {
      const int64_t start = (window * axis.stride) - axis.pad;
      if (start >= 0 && start + reach <= axis.input && window + kTogether <= axis.output) {
        SumWindows<kTogether>(lines, line, channel, window, access, finisher);
        window += kTogether;
      } else {
        SumWindows<1>(lines, line, channel, window++, access, finisher);
      }
    }
  }
}

// Whether the middle of each 3x3 window, and one more row of it, is inside the image.
bool SuitsThreeByThree(const DepthwiseLines& lines) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.dilation == 1 && axis.pad <= 1 && axis.input > 1;
  };
  return suits(lines.y) && suits(lines.x) && lines.x.stride <= 2;
}

// One line, from the rows [kTop, kBottom) of the filter. Each column of the input is loaded once,
// and added to the sums of all the windows that it is in.
template <int kTop, int kBottom, int kStride, class Access>
HWY_INLINE void SlideLine(const DepthwiseLines& lines, int64_t line, int64_t channel, Access access,
                          const Vector (&filter)[3][3], const Finisher<Access>& finisher) {
  const float* rows[3];
#pragma GCC unroll 3
  for (int i = kTop; i < kBottom; ++i) rows[i] = lines.Input(line, i) + channel;
  const int64_t pixel_stride = lines.pixel_stride;
  int64_t from = 0;
  // The sums of the windows that the next column is the first, middle or last of.
  Vector sums[3] = {finisher.shift(), finisher.shift(), finisher.shift()};
  // Returns the sum that the column completes.
  const auto add_column = [&](auto... taps) HWY_ATTR {
#pragma GCC unroll 3
    for (int i = kTop; i < kBottom; ++i) {
      const Vector pixel = access.Load(rows[i] + from);
      ((sums[taps] = hn::MulAdd(pixel, filter[i][taps], sums[taps])), ...);
    }
    from += pixel_stride;
    return std::exchange(sums[2], std::exchange(sums[1], std::exchange(sums[0], finisher.shift())));
  };

  float* const result = lines.result;
  const int64_t result_stride = lines.result_stride;
  const bool overhangs = lines.x.overhang() > 0;
  int64_t to = (line * lines.x.output * result_stride) + channel;
  const int64_t end = to + ((lines.x.output - (overhangs ? 1 : 0)) * result_stride);
  if (lines.x.pad == 0) add_column(0);
  if constexpr (kStride == 1) add_column(0, 1);
  for (; to != end; to += result_stride) {
    if constexpr (kStride == 2) add_column(1);
    finisher.StoreScaled(kStride == 1 ? add_column(0, 1, 2) : add_column(0, 2), result, to);
  }
  if (!overhangs) return;
  if constexpr (kStride == 2) add_column(1);
  finisher.StoreScaled(sums[2], result, to);
}

// The filter stays in registers, with the epilogue's scale in it, and the sums start at its shift.
template <int kStride, class Access>
HWY_FLATTEN void SlideThreeByThree(const DepthwiseLines& lines, int64_t channel, Access access) {
  const Finisher finisher(lines.epilogue, channel, access);
  Vector filter[3][3];
#pragma GCC unroll 9
  for (int tap = 0; tap < 9; ++tap) {
    filter[tap / 3][tap % 3] =
        hn::Mul(Whole().Load(lines.panel + (tap * lines.panel_stride) + channel), finisher.scale());
  }
  for (int64_t line = 0; line < lines.count; ++line) {
    if (lines.Input(line, 0) == nullptr) {
      SlideLine<1, 3, kStride>(lines, line, channel, access, filter, finisher);
    } else if (lines.Input(line, 2) == nullptr) {
      SlideLine<0, 2, kStride>(lines, line, channel, access, filter, finisher);
    } else {
      SlideLine<0, 3, kStride>(lines, line, channel, access, filter, finisher);
    }
  }
}

template <class Access>
auto ChooseSlide(const DepthwiseLines& lines) {
  if (!SuitsThreeByThree(lines)) return &SlideAnyWindow<Access>;
  return lines.x.stride == 1 ? &SlideThreeByThree<1, Access> : &SlideThreeByThree<2, Access>;
}

void ConvolveLines(const DepthwiseLines& lines) {
  const auto slide = ChooseSlide<Whole>(lines);
  int64_t channel = 0;
  for (; channel + kLanes <= lines.width; channel += kLanes) slide(lines, channel, Whole());
  if (channel < lines.width) {
    ChooseSlide<Part>(lines)(lines, channel, Part{static_cast<size_t>(lines.width - channel)});
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

void Convolve(const DepthwiseLines& lines) { MXWEAVE_BEST_VERSION(ConvolveLines)(lines); }

}  // namespace mxnet::cpu
#endif
