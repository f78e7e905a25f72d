// An 8-bit convolution, as every back end is given it.
#pragma once

#include <optional>

#include "kernel/window.h"
#include "ndarray/tensor.h"

namespace mxnet {

// Values that count for `factor` times as much.
struct ScaledTensor {
  Tensor values;
  float factor;
};

struct Bounds {
  float low;
  float high;
};

// output = clamp(sum(data * weight) * scale + shift + residual). The images are channels-last.
struct Int8Convolution {
  Convolution shape;
  Tensor data;    // uint8 or int8.
  Tensor weight;  // int8, or float32 that the kernel quantizes for each filter.
  const float* scale;
  const float* shift;
  std::optional<ScaledTensor> residual;  // It may be the very memory of the output.
  Bounds bounds;
  Tensor output;
};

}  // namespace mxnet
