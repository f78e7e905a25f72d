#include "kernel/cpu/int8/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/vectorize.h"
#include "kernel/cpu/window_span.h"

namespace mxnet::cpu {
namespace {

// The output pixels from `begin` to `end`, counted through the batch, of channels-last images.
template <class T>
void PoolPixels(const Pooling& pooling, const T* data, int64_t begin, int64_t end, T* output) {
  const auto& [depth, height, width] = pooling.axes;
  const int64_t channels = pooling.channels;
  const bool is_max = pooling.type == PoolType::kMax;
  std::vector<int64_t> room(is_max ? 0 : channels);
  int64_t* const sums = room.data();
  for (int64_t pixel = begin; pixel < end; ++pixel) {
    const int64_t line = pixel / width.output;
    const int64_t plane = line / height.output;
    const WindowSpan xs(width, pixel % width.output);
    const WindowSpan ys(height, line % height.output);
    const WindowSpan zs(depth, plane % depth.output);
    const T* const image = data + (plane / depth.output * pooling.input_pixels() * channels);
    const auto for_each_tap = [&](const auto& take) {
      if (xs.size <= 0 || ys.size <= 0) return;  // The other axes of an empty image may be vast.
      for (int64_t z = zs.begin; z < zs.begin + zs.size; ++z) {
        for (int64_t y = ys.begin; y < ys.begin + ys.size; ++y) {
          const T* const row = image + (((z * height.input) + y) * width.input * channels);
          for (int64_t x = xs.begin; x < xs.begin + xs.size; ++x) take(row + (x * channels));
        }
      }
    };
    T* __restrict const result = output + (pixel * channels);
    if (is_max) {
      std::fill_n(result, channels, std::numeric_limits<T>::min());
      for_each_tap([=](const T* __restrict tap) {
        for (int64_t c = 0; c < channels; ++c) result[c] = std::max(result[c], tap[c]);
      });
      continue;
    }
    std::fill_n(sums, channels, 0);
    for_each_tap([=](const T* __restrict tap) {
      for (int64_t c = 0; c < channels; ++c) sums[c] += tap[c];
    });
    double counted = 1;
    for (const WindowSpan& axis : {xs, ys, zs}) {
      const int64_t places = pooling.counts_padding ? axis.padded_size : axis.size;
      counted *= static_cast<double>(std::max<int64_t>(places, 1));
    }
    for (int64_t c = 0; c < channels; ++c) {
      result[c] = static_cast<T>(std::rint(static_cast<double>(sums[c]) / counted));
    }
  }
}

template <class T>
void Pool(const Pooling& pooling, const T* data, T* output) {
  ParallelFor(pooling.batch * pooling.output_pixels(), 16 + (pooling.taps() * pooling.channels / 4),
              [&](int64_t begin, int64_t end) {
                Vectorized<PoolPixels<T>>()(pooling, data, begin, end, output);
              });
}

}  // namespace

void PoolBytes(const Pooling& pooling, const Tensor& data, const Tensor& output) {
  Pooling pixels = pooling;
  if (!pooling.channels_last) {
    pixels.batch *= pooling.channels;
    pixels.channels = 1;
  }
  if (data.dtype == DType::kUint8) {
    Pool(pixels, data.data<uint8_t>(), output.data<uint8_t>());
  } else {
    Pool(pixels, data.data<int8_t>(), output.data<int8_t>());
  }
}

}  // namespace mxnet::cpu
