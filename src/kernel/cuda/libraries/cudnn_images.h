// Images and filters as cuDNN describes them.
#pragma once

#include <algorithm>
#include <span>

#include "base/shape.h"
#include "kernel/window.h"

namespace mxnet::cuda {

// It wants at least two.
inline std::span<const WindowAxis> CudnnAxes(const Window& window) {
  return std::span(window.axes).last(std::max(window.rank, 2));
}

// The axes are always (count, channels, sizes...), and only the strides tell where the channels
// are.
struct ImageLayout {
  ImageLayout(const Window& window, int64_t count, int64_t channels, int64_t WindowAxis::* size)
      : dims{count, channels} {
    for (const WindowAxis& axis : CudnnAxes(window)) dims.push_back(axis.*size);
    strides = dims;
    int64_t step = window.channels_last ? channels : 1;
    for (size_t i = dims.size() - 1; i >= 2; step *= dims[i--]) strides[i] = step;
    strides[1] = window.channels_last ? 1 : step;
    strides[0] = window.channels_last ? step : step * channels;
  }

  Dims dims;
  Dims strides;
};

}  // namespace mxnet::cuda
