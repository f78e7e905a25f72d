// The inner kernel of a depthwise convolution: a few lines of the output, in the channels of one
// panel. It runs on the calling thread.
#pragma once

#include <cstdint>
#include <span>

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/window.h"

namespace mxnet::cpu {

struct DepthwiseLines {
  static constexpr int64_t kPadding = -1;

  WindowAxis y;
  WindowAxis x;
  int64_t count;

  const float* source;
  int64_t pixel_stride;
  // The first pixel of each line of the input, or kPadding, from the top of the first window on.
  std::span<const int64_t> starts;

  const float* panel;  // Has a row for each tap.
  int64_t panel_stride;
  int64_t width;

  float* result;
  int64_t result_stride;  // Between pixels.
  Epilogue epilogue;

  // What a row of the windows of an output line lies on. Null for padding.
  const float* Input(int64_t line, int64_t row) const {
    const int64_t start = starts[(line * y.stride) + (row * y.dilation)];
    return start != kPadding ? source + (start * pixel_stride) : nullptr;
  }
};

void Convolve(const DepthwiseLines& lines);

}  // namespace mxnet::cpu
