// Filling, copying and converting whole tensors.
#pragma once

#include "base/scalar.h"
#include "ndarray/tensor.h"

namespace mxnet::cpu {

// Converts `count` adjacent elements, on the calling thread.
using ConvertLoop = void (*)(const void* source, void* target, int64_t count);
ConvertLoop ConverterFor(DType from, DType to);

void Fill(const Tensor& target, Scalar value);

// Copies the elements in order, converting them if the dtypes differ. The sizes must be equal. The
// two may be the same memory, but must not overlap otherwise.
void Copy(const Tensor& source, const Tensor& target);

}  // namespace mxnet::cpu
