// Gradients in 2 bits a value: 16 codes to a word, the first in its lowest bits.
#pragma once

#include "kernel/math/portable.h"

namespace mxnet::math {

constexpr int kCodesPerWord = 16;

// A code's low bit adds the threshold, and its high bit subtracts it. Both mean "not finite", so
// that an overflow reaches whoever looks for one, and stays out of the residual.
MXNET_HOST_DEVICE inline uint32_t QuantizeWord(const float* values, float* residuals, int count,
                                               float threshold) {
  uint32_t word = 0;
  for (int i = 0; i < count; ++i) {
    const float owed = residuals[i] + values[i];
    const bool is_finite = !IsNan(owed * 0.0F);
    const bool rises = owed >= threshold;
    const bool falls = owed <= -threshold;
    const float sent = (rises ? threshold : 0.0F) - (falls ? threshold : 0.0F);
    residuals[i] = is_finite ? owed - sent : residuals[i];
    word |= (is_finite ? (rises ? 1U : 0U) | (falls ? 2U : 0U) : 3U) << (2 * i);
  }
  return word;
}

// `words` has a row of `row_length` for each sender. Whole steps are counted, so the senders' order
// changes no bit.
MXNET_HOST_DEVICE inline void SumWords(const uint32_t* words, int64_t rows, int64_t row_length,
                                       float threshold, float* sums, int count) {
  int steps[kCodesPerWord] = {};  // NOLINT(modernize-avoid-c-arrays): NVRTC has no std::array.
  uint32_t faults = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const uint32_t word = words[row * row_length];
    faults |= word & (word >> 1);
    for (int i = 0; i < kCodesPerWord; ++i) {
      steps[i] += static_cast<int>(word >> (2 * i) & 1) - static_cast<int>(word >> (2 * i) & 2) / 2;
    }
  }
  for (int i = 0; i < count; ++i) {
    const bool is_finite = (faults >> (2 * i) & 1) == 0;
    sums[i] = is_finite ? static_cast<float>(steps[i]) * threshold : ::nanf("");
  }
}

// How many of `size` values that word holds.
MXNET_HOST_DEVICE inline int CodesIn(int64_t word, int64_t size) {
  const int64_t left = size - (word * kCodesPerWord);
  return left < kCodesPerWord ? static_cast<int>(left) : kCodesPerWord;
}

}  // namespace mxnet::math
