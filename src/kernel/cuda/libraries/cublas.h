// What the callers of cuBLAS, cuBLASLt and cuSOLVER share.
#pragma once

#include <cublas_v2.h>

#include <string_view>

#include "base/dtype.h"

namespace mxnet::cuda {

void Check(cublasStatus_t status, std::string_view what);

// The current device's handle, bound to the current stream. It never uses TF32.
cublasHandle_t Cublas();

// `dtype` is a float.
cudaDataType LibraryTypeOf(DType dtype);

}  // namespace mxnet::cuda
