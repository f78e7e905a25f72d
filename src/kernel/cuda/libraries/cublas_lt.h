// Matrix products on cuBLASLt.
#pragma once

#include "base/dtype.h"
#include "kernel/cuda/device/matmul.cuh"

namespace mxnet::cuda {

// Returns false if the library has no algorithm that gives the CPU's result. Then the result may
// hold anything. No size may be 0. With `rectifies`, a ReLU comes last, and the addend must not be
// the result.
bool TryCublasLt(const ProductArgs& product, DType dtype, bool rectifies);

}  // namespace mxnet::cuda
