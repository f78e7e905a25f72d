#include "kernel/cpu/two_bits.h"

#include "base/parallel.h"
#include "kernel/math/two_bits.h"

namespace mxnet::cpu {

using math::kCodesPerWord;

void QuantizeToTwoBits(const Tensor& values, const Tensor& residuals, float threshold,
                       const Tensor& words) {
  const float* const given = values.data<float>();
  auto* const kept = residuals.data<float>();
  auto* const codes = static_cast<uint32_t*>(words.address);
  const int64_t size = values.size();
  ParallelFor(words.size(), int64_t{4} * kCodesPerWord, [&](int64_t begin, int64_t end) {
    for (int64_t word = begin; word < end; ++word) {
      const int64_t first = word * kCodesPerWord;
      codes[word] =
          math::QuantizeWord(given + first, kept + first, math::CodesIn(word, size), threshold);
    }
  });
}

void SumTwoBits(const Tensor& words, float threshold, const Tensor& sums) {
  const auto* const codes = static_cast<const uint32_t*>(words.address);
  auto* const results = sums.data<float>();
  const int64_t rows = words.shape[0];
  const int64_t length = words.shape[1];
  const int64_t size = sums.size();
  ParallelFor(length, (rows + 1) * kCodesPerWord, [&](int64_t begin, int64_t end) {
    for (int64_t word = begin; word < end; ++word) {
      math::SumWords(codes + word, rows, length, threshold, results + (word * kCodesPerWord),
                     math::CodesIn(word, size));
    }
  });
}

}  // namespace mxnet::cpu
