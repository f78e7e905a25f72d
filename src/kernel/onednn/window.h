// A Window in oneDNN's terms. Only the sources in this folder include this.
#pragma once

#include <algorithm>

#include "kernel/onednn/primitive.h"

namespace mxnet::onednn {

struct WindowSizes {
  WindowSizes(const Window& window, int64_t output_channels)
      : input{window.batch, window.channels}, output{window.batch, output_channels} {
    for (int i = 0; i < window.rank; ++i) {
      const WindowAxis& axis = window.axis(i);
      input.push_back(axis.input);
      output.push_back(axis.output);
      kernel.push_back(axis.kernel);
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      pad_before.push_back(axis.pad);
      pad_after.push_back(std::max<int64_t>(axis.overhang(), 0));
    }
  }

  Sizes input;
  Sizes output;
  Sizes kernel;
  Sizes strides;
  Sizes gaps;  // What oneDNN calls dilation: 0 for adjacent taps.
  Sizes pad_before;
  Sizes pad_after;
};

// oneDNN sizes its code and buffers by the window, with 32-bit arithmetic inside one image. So it
// cannot take a huge image, or a window that moves or reaches far outside a small one.
inline bool IsModerate(const Window& window, int64_t output_channels) {
  constexpr int64_t kMargin = 64;
  constexpr int64_t kLargestImage = INT32_MAX / sizeof(float);
  return window.channels * window.input_pixels() < kLargestImage &&
         output_channels * window.output_pixels() < kLargestImage &&
         std::ranges::all_of(
             window.axes,
             [](const WindowAxis& axis) {
               return std::max({axis.stride, axis.dilation, axis.pad, axis.extent()}) <=
                      axis.input + kMargin;
             });
}

inline Desc Images(const Sizes& sizes, bool channels_last, DType dtype = DType::kFloat32) {
  return Dense(sizes, channels_last ? 1 : -1, dtype);
}

inline CacheKey KeyOf(std::string_view kind, const Window& window) {
  CacheKey key;
  key << kind << window.batch << window.channels << window.channels_last << window.rank;
  for (const WindowAxis& axis : window.axes) {
    key << axis.input << axis.output << axis.kernel << axis.stride << axis.dilation << axis.pad;
  }
  return key;
}

}  // namespace mxnet::onednn
