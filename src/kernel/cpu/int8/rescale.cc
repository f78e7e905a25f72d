#include "kernel/cpu/int8/rescale.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kBlock = 1024;

template <class Body>
void DispatchStored(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::kUint8:
      return body(uint8_t{});
    case DType::kInt8:
      return body(int8_t{});
    case DType::kInt32:
      return body(int32_t{});
    default:
      return body(float{});
  }
}

template <class T>
void StoreLoop(const float* values, int64_t count, Bounds bounds, T* output) {
  if constexpr (std::is_integral_v<T>) {
    // The largest int32 is no float32.
    constexpr float kMost = sizeof(T) == 1 ? std::numeric_limits<T>::max() : 0x1.fffffep30F;
    constexpr auto kLeast = static_cast<float>(std::numeric_limits<T>::min());
    bounds = {std::clamp(bounds.low, kLeast, kMost), std::clamp(bounds.high, kLeast, kMost)};
  }
  for (int64_t i = 0; i < count; ++i) {
    float value = values[i];
    if constexpr (std::is_integral_v<T>) value = std::isnan(value) ? 0 : value;
    value = value < bounds.low ? bounds.low : value;
    value = value > bounds.high ? bounds.high : value;
    if constexpr (std::is_integral_v<T>) {
      output[i] = static_cast<T>(static_cast<int32_t>(std::rint(value)));
    } else {
      output[i] = value;
    }
  }
}

template <class T>
void AddLoop(const T* values, int64_t count, float factor, float* sums) {
  for (int64_t i = 0; i < count; ++i) sums[i] += static_cast<float>(values[i]) * factor;
}

// NaN or infinite if any value is.
float LargestMagnitude(const float* values, int64_t count) {
  // Magnitudes are ordered as their bits are, and a maximum of integers vectorizes.
  uint32_t largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    largest = std::max(largest, std::bit_cast<uint32_t>(std::abs(values[i])));
  }
  return std::bit_cast<float>(largest);
}

void RescaleRange(std::span<const ScaledTensor> terms, int64_t begin, int64_t end, Bounds bounds,
                  const Tensor& output) {
  std::array<float, kBlock> sums;
  for (int64_t at = begin; at < end; at += kBlock) {
    const int64_t count = std::min(kBlock, end - at);
    std::fill_n(sums.data(), count, 0.0F);
    for (const ScaledTensor& term : terms) AddScaled(term, at, count, sums.data());
    StoreRounded(sums.data(), count, bounds, output, at);
  }
}

}  // namespace

void StoreRounded(const float* values, int64_t count, Bounds bounds, const Tensor& output,
                  int64_t offset) {
  DispatchStored(output.dtype, [&]<class T>(T) {
    Vectorized<StoreLoop<T>>()(values, count, bounds, output.data<T>() + offset);
  });
}

void AddScaled(const ScaledTensor& term, int64_t offset, int64_t count, float* sums) {
  DispatchStored(term.values.dtype, [&]<class T>(T) {
    Vectorized<AddLoop<T>>()(term.values.data<T>() + offset, count, term.factor, sums);
  });
}

void Rescale(std::span<const ScaledTensor> terms, Bounds bounds, const Tensor& output) {
  ParallelFor(output.size(), 1,
              [&](int64_t begin, int64_t end) { RescaleRange(terms, begin, end, bounds, output); });
}

void QuantizeRows(const Tensor& weight, int levels, int8_t* values, float* steps) {
  const int64_t rows = weight.shape[0];
  const int64_t depth = weight.size() / rows;
  const auto most = static_cast<float>(levels);
  const Tensor output = {values, weight.shape, DType::kInt8};
  ParallelFor(rows, 2 * depth, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const float largest =
          Vectorized<LargestMagnitude>()(weight.data<float>() + (row * depth), depth);
      steps[row] = largest / most;
      const ScaledTensor term = {weight, std::isnormal(steps[row]) ? most / largest : 0};
      RescaleRange({&term, 1}, row * depth, (row + 1) * depth, {-most, most}, output);
    }
  });
}

}  // namespace mxnet::cpu
