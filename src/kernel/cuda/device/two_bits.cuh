// Gradients to and from 2 bits a value. Both steps are for each word.
#pragma once

#include "kernel/cuda/device/for_each.cuh"
#include "kernel/math/two_bits.h"

namespace mxnet::cuda {

struct QuantizeWords {
  static constexpr const char* kHeader = "two_bits.cuh";
  const float* values;
  float* residuals;
  uint32_t* words;
  int64_t size;
  float threshold;
};

struct SumRowsOfWords {
  static constexpr const char* kHeader = "two_bits.cuh";
  const uint32_t* words;
  float* sums;
  int64_t rows;
  int64_t row_length;
  int64_t size;
  float threshold;
};

#ifdef __CUDACC__

__device__ inline void Run(const QuantizeWords& step, int64_t word) {
  const int64_t first = word * math::kCodesPerWord;
  step.words[word] = math::QuantizeWord(step.values + first, step.residuals + first,
                                        math::CodesIn(word, step.size), step.threshold);
}

__device__ inline void Run(const SumRowsOfWords& step, int64_t word) {
  math::SumWords(step.words + word, step.rows, step.row_length, step.threshold,
                 step.sums + (word * math::kCodesPerWord), math::CodesIn(word, step.size));
}

#endif

}  // namespace mxnet::cuda
