// Where the maxima of a pooling lie, for the kernels that send gradients back to them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernel/window.h"

namespace mxnet::cpu {

// A winner is one byte: the tap of a window that holds its first maximum in a channel, or this.
constexpr uint8_t kNoWinner = 255;

// Each window's winners are padded, so that they can be read and written as whole vectors.
constexpr int64_t WinnersPerWindow(int64_t channels) { return (channels + 15) / 16 * 16; }

// Whether this takes maxima over at most two axes, and a byte can name each tap.
inline bool HasWinners(const Pooling& pooling) {
  return pooling.type == PoolType::kMax && pooling.rank <= 2 &&
         std::ranges::all_of(pooling.axes, [](const auto& axis) { return axis.kernel < 256; }) &&
         pooling.taps() <= kNoWinner;
}

// Whether the windows cover the axis exactly once.
inline bool IsTiled(const WindowAxis& axis) {
  return axis.stride == axis.kernel && axis.pad == 0 && axis.output * axis.kernel == axis.input;
}

struct Interval {
  int64_t begin;
  int64_t end;
};

// The taps of a window that are inside the image.
inline Interval TapsInside(const WindowAxis& axis, int64_t window) {
  const int64_t start = (window * axis.stride) - axis.pad;
  return {std::max<int64_t>(-start, 0), std::min(axis.kernel, axis.input - start)};
}

// For each place along an axis, the windows that cover it.
inline std::vector<Interval> CoveringWindows(const WindowAxis& axis) {
  std::vector<Interval> ranges;
  for (int64_t place = axis.pad; place < axis.pad + axis.input; ++place) {
    ranges.push_back({place < axis.kernel ? 0 : ((place - axis.kernel) / axis.stride) + 1,
                      std::min((place / axis.stride) + 1, axis.output)});
  }
  return ranges;
}

}  // namespace mxnet::cpu
