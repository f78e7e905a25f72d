#include "kernel/cpu/tiled/depthwise_line.h"

#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/depthwise_line.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// For a window three pixels wide. The filter stays in registers, and each column of the input is
// loaded once and added to the sums of all the windows that it is in.
template <int kLines, int kStride, class Access>
void SlideThreeWide(const DepthwiseLine& line, int64_t channel, Access access) {
  Vector filter[3][kLines];
  const float* lines[kLines];
#pragma GCC unroll 3
  for (int i = 0; i < kLines; ++i) {
    lines[i] = line.lines[i] + channel;
#pragma GCC unroll 3
    for (int j = 0; j < 3; ++j) {
      filter[j][i] = Whole().Load(line.panel + (((i * 3) + j) * line.panel_stride) + channel);
    }
  }
  const int64_t pixel_stride = line.pixel_stride;
  const auto length = static_cast<uint64_t>(line.axis.input * pixel_stride);
  int64_t from = -line.axis.pad * pixel_stride;
  Vector column[kLines];
  const auto load_next = [&]() HWY_ATTR {
    const bool is_inside = static_cast<uint64_t>(from) < length;
#pragma GCC unroll 3
    for (int i = 0; i < kLines; ++i) {
      column[i] = HWY_LIKELY(is_inside) ? access.Load(lines[i] + from) : Splat(0);
    }
    from += pixel_stride;
  };
  const auto add = [&](int tap, Vector sum) HWY_ATTR {
#pragma GCC unroll 3
    for (int i = 0; i < kLines; ++i) sum = hn::MulAdd(column[i], filter[tap][i], sum);
    return sum;
  };

  load_next();
  Vector one_tap = add(0, Splat(0));
  Vector two_taps = one_tap;
  if constexpr (kStride == 1) {
    load_next();
    two_taps = add(1, one_tap);
    one_tap = add(0, Splat(0));
  }
  const Finisher finisher(line.epilogue, channel, access);
  float* const result = line.result;
  const int64_t result_stride = line.result_stride;
  const int64_t end = line.axis.output * result_stride;
  for (int64_t to = channel; to < end; to += result_stride) {
    load_next();
    if constexpr (kStride == 1) {
      finisher.Store(add(2, two_taps), result, to);
      two_taps = add(1, one_tap);
    } else {
      two_taps = add(1, one_tap);
      load_next();
      finisher.Store(add(2, two_taps), result, to);
    }
    one_tap = add(0, Splat(0));
  }
}

// Neighbouring windows from `first` on, which share the loads of the filter. Only a single one may
// reach past the image.
template <int kWindows, class Access>
HWY_INLINE void SumWindows(const DepthwiseLine& line, int64_t channel, int64_t first, Access access,
                           const Finisher<Access>& finisher) {
  const WindowAxis& axis = line.axis;
  const int64_t window_stride = axis.stride * line.pixel_stride;
  Vector sums[kWindows];
#pragma GCC unroll 4
  for (Vector& sum : sums) sum = Splat(0);
  const float* filter = line.panel + channel;
  for (const float* const pixels : line.lines) {
    int64_t x = (first * axis.stride) - axis.pad;
    for (int64_t tap = 0; tap < axis.kernel;
         ++tap, x += axis.dilation, filter += line.panel_stride) {
      if (kWindows == 1 && (x < 0 || x >= axis.input)) continue;
      const Vector weight = Whole().Load(filter);
      const float* const from = pixels + (x * line.pixel_stride) + channel;
#pragma GCC unroll 4
      for (int i = 0; i < kWindows; ++i) {
        sums[i] = hn::MulAdd(access.Load(from + (i * window_stride)), weight, sums[i]);
      }
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < kWindows; ++i) {
    finisher.Store(sums[i], line.result, ((first + i) * line.result_stride) + channel);
  }
}

template <class Access>
void SlideAnyWindow(const DepthwiseLine& line, int64_t channel, Access access) {
  constexpr int kTogether = 4;
  const WindowAxis& axis = line.axis;
  const Finisher finisher(line.epilogue, channel, access);
  const int64_t reach = ((kTogether - 1) * axis.stride) + axis.extent();
  for (int64_t window = 0; window < axis.output;) {
    const int64_t start = (window * axis.stride) - axis.pad;
    if (start >= 0 && start + reach <= axis.input && window + kTogether <= axis.output) {
      SumWindows<kTogether>(line, channel, window, access, finisher);
      window += kTogether;
    } else {
      SumWindows<1>(line, channel, window++, access, finisher);
    }
  }
}

template <class Access>
auto ChooseSlide(const DepthwiseLine& line) {
  const WindowAxis& axis = line.axis;
  const size_t lines = line.lines.size();
  if (axis.kernel != 3 || axis.dilation != 1 || axis.stride > 2 || lines < 2 || lines > 3) {
    return &SlideAnyWindow<Access>;
  }
  if (axis.stride == 1) {
    return lines == 3 ? &SlideThreeWide<3, 1, Access> : &SlideThreeWide<2, 1, Access>;
  }
  return lines == 3 ? &SlideThreeWide<3, 2, Access> : &SlideThreeWide<2, 2, Access>;
}

void ConvolveLine(const DepthwiseLine& line) {
  const auto slide = ChooseSlide<Whole>(line);
  int64_t channel = 0;
  for (; channel + kLanes <= line.width; channel += kLanes) slide(line, channel, Whole());
  if (channel < line.width) {
    ChooseSlide<Part>(line)(line, channel, Part{static_cast<size_t>(line.width - channel)});
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

void Convolve(const DepthwiseLine& line) { MXWEAVE_BEST_VERSION(ConvolveLine)(line); }

}  // namespace mxnet::cpu
#endif
