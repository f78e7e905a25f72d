// The last step for an image: one pass that converts, normalises and mirrors its interleaved
// pixels, and writes them into the planes of its place in a batch.
#pragma once

#include <array>

#include "base/dtype.h"
#include "kernel/image.h"

namespace mxnet::io {

// float32 gets (pixel - mean) * factor + offset, int8 gets pixel - round(mean) or the nearest that
// it can hold, and uint8 gets the pixel.
struct PixelMap {
  std::array<float, 4> means = {};
  const float* mean_image = nullptr;  // Planes that replace `means`. They are mirrored too.
  std::array<float, 4> factors = {1, 1, 1, 1};
  std::array<float, 4> offsets = {};
  bool mirrors = false;
};

// `pixels` has the planes' size, and 1, 3 or 4 channels.
void WritePlanes(const image::View& pixels, const PixelMap& map, DType dtype, void* planes);

}  // namespace mxnet::io
