// Reading images of float32 and float64 between their pixels.
#pragma once

#include <cstdint>

#include "ndarray/tensor.h"

namespace mxnet::cpu {

struct Interpolation {
  enum class Edge : uint8_t {
    kFade,  // Zeros surround the image. A coordinate that is NaN reads NaN.
    kCut,   // The last pixel holds up to the coordinate `size`. Outside [0, size) all is 0.
  };

  Edge edge;
  // Whether to read the slope along an axis, and not the value.
  bool slope_y;
  bool slope_x;
};

// `images` is (count, channels, height, width). `y` and `x` are (count, points), in pixels, and may
// hold any values. `samples` is (count, channels, points).
void SampleBilinear(Interpolation how, const Tensor& images, const Tensor& y, const Tensor& x,
                    const Tensor& samples);
// The transpose: adds each sample to the pixels that it would be read from.
void SpreadBilinear(Interpolation how, const Tensor& samples, const Tensor& y, const Tensor& x,
                    const Tensor& images);

}  // namespace mxnet::cpu
