#include "io/image/planes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernel/cpu/vectorize.h"

namespace mxnet::io {
namespace {

template <class T>
T Convert(uint8_t pixel, float mean, float factor, float offset) {
  if constexpr (std::is_same_v<T, float>) {
    return ((static_cast<float>(pixel) - mean) * factor) + offset;
  } else if constexpr (std::is_same_v<T, int8_t>) {
    const float rounded = std::trunc(mean + std::copysign(0.5F, mean));
    return static_cast<T>(std::min(std::max(-128.0F, static_cast<float>(pixel) - rounded), 127.0F));
  } else {
    return pixel;
  }
}

// The arguments are copies, or every store might change them.
template <class T, int kChannels, bool kHasMeanImage>
void WriteRows(image::View pixels, PixelMap map, T* planes) {
  const int64_t width = pixels.width;
  const int64_t plane = pixels.height * width;
  for (int64_t y = 0; y < pixels.height; ++y) {
    const uint8_t* row = pixels.row(y);
#pragma omp simd
    for (int64_t x = 0; x < width; ++x) {
#pragma GCC unroll 4
      for (int c = 0; c < kChannels; ++c) {
        const int64_t at = (c * plane) + (y * width) + x;
        const float mean = kHasMeanImage ? map.mean_image[at] : map.means[c];
        planes[at] = Convert<T>(row[(x * kChannels) + c], mean, map.factors[c], map.offsets[c]);
      }
    }
    for (int c = 0; map.mirrors && c < kChannels; ++c) {
      T* written = planes + (c * plane) + (y * width);  // Still in the nearest cache.
      std::reverse(written, written + width);
    }
  }
}

template <class T, int kChannels>
void WriteChannels(const image::View& pixels, const PixelMap& map, void* planes) {
  const auto write = map.mean_image != nullptr ? cpu::Vectorized<&WriteRows<T, kChannels, true>>()
                                               : cpu::Vectorized<&WriteRows<T, kChannels, false>>();
  write(pixels, map, static_cast<T*>(planes));
}

template <class T>
void WriteAs(const image::View& pixels, const PixelMap& map, void* planes) {
  if (pixels.channels == 1) {
    WriteChannels<T, 1>(pixels, map, planes);
  } else if (pixels.channels == 3) {
    WriteChannels<T, 3>(pixels, map, planes);
  } else {
    WriteChannels<T, 4>(pixels, map, planes);
  }
}

}  // namespace

void WritePlanes(const image::View& pixels, const PixelMap& map, DType dtype, void* planes) {
  if (dtype == DType::kFloat32) {
    WriteAs<float>(pixels, map, planes);
  } else if (dtype == DType::kInt8) {
    WriteAs<int8_t>(pixels, map, planes);
  } else {
    WriteAs<uint8_t>(pixels, map, planes);
  }
}

}  // namespace mxnet::io
