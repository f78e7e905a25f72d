// What a kernel does to each result on its way to memory, which saves later passes over it.
#pragma once

#include <cstdint>
#include <limits>

namespace mxnet::cpu {

// clamp(result * scale + shift + residual, low, high), on a matrix whose columns are channels.
// Any pointer may be null. A NaN stays one.
struct Epilogue {
  const float* scale = nullptr;  // For each column.
  const float* shift = nullptr;
  const float* residual = nullptr;  // Laid out like the result, and not the same memory.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  // For the part of the result that starts at `column`, and `offset` elements in.
  Epilogue From(int64_t column, int64_t offset) const {
    const auto advance = [](const float* values, int64_t count) {
      return values != nullptr ? values + count : nullptr;
    };
    return {advance(scale, column), advance(shift, column), advance(residual, offset), low, high};
  }
};

}  // namespace mxnet::cpu
