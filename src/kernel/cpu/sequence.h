// Moving the steps of a batch of sequences whose lengths differ. Any dtype.
#pragma once

#include <cstdint>
#include <vector>

#include "base/scalar.h"
#include "ndarray/tensor.h"

namespace mxnet::cpu {

// The first two axes of a tensor are time and batch, in either order.
struct Sequences {
  int time_axis = 0;
  std::vector<int64_t> lengths;  // One for each sequence, from 0 to the size of the time axis.
};

// Sets the steps past each end to `value`. `output` may be `input` itself.
void MaskSequences(const Sequences& sequences, const Tensor& input, Scalar value,
                   const Tensor& output);
// The steps past each end stay where they are.
void ReverseSequences(const Sequences& sequences, const Tensor& input, const Tensor& output);
// `last` lacks the time axis. An empty sequence gives zeros.
void ReadLastSteps(const Sequences& sequences, const Tensor& input, const Tensor& last);
// The transpose of ReadLastSteps: every other step is zero.
void SpreadLastSteps(const Sequences& sequences, const Tensor& last, const Tensor& output);

}  // namespace mxnet::cpu
