// The inner kernel of a depthwise convolution: one line of the output, in the channels of one
// panel. It runs on the calling thread.
#pragma once

#include <cstdint>
#include <span>

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/window.h"

namespace mxnet::cpu {

struct DepthwiseLine {
  WindowAxis axis;                      // Along the line.
  std::span<const float* const> lines;  // Those of the window that are inside the image.
  int64_t pixel_stride;

  const float* panel;  // Has a row for each tap of those lines.
  int64_t panel_stride;
  int64_t width;

  float* result;
  int64_t result_stride;
  Epilogue epilogue;
};

void Convolve(const DepthwiseLine& line);

}  // namespace mxnet::cpu
