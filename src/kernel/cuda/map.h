// The element-wise kernels, as in kernel/cpu/. Operators reach them through OnDevice and Map.
#pragma once

#include "base/scalar.h"
#include "ndarray/tensor.h"

namespace mxnet::cuda {

void Fill(const Tensor& target, Scalar value);
void Copy(const Tensor& source, const Tensor& target);
void Broadcast(const Tensor& input, const Tensor& output);

}  // namespace mxnet::cuda
