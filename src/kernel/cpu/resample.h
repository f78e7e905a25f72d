// Resizing images of float32 and float64, by a linear map along each of their two axes.
#pragma once

#include <cstdint>

#include "ndarray/tensor.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

enum class Resampling : uint8_t {
  kNearest,
  kArea,           // The mean of the pixels that the new one touches.
  kLinear,         // The outer edges of the two images coincide.
  kLinearCorners,  // The centres of their corner pixels do.
};

// Both tensors have the shape (outer, height, width, inner). If `transposed`, it applies the
// transpose of the map that resizes `output` to `input`.
void Resample(Resampling method, bool transposed, const Tensor& input, const Tensor& output,
              Scratch scratch);

}  // namespace mxnet::cpu
