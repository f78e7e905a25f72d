// float32 gradients to and from int32 words; see kernel/math/two_bits.h.
#pragma once

#include "ndarray/tensor.h"

namespace mxnet::cpu {

// Adds the values to `residuals`, and takes from those what `words` then stand for.
void QuantizeToTwoBits(const Tensor& values, const Tensor& residuals, float threshold,
                       const Tensor& words);
// `words` has a row for each sender.
void SumTwoBits(const Tensor& words, float threshold, const Tensor& sums);

}  // namespace mxnet::cpu
