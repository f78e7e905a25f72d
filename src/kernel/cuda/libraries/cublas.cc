#include "kernel/cuda/libraries/cublas.h"

#include "base/error.h"
#include "engine/cuda/runtime.h"

namespace mxnet::cuda {
namespace {

struct Library {
  Library() { Check(cublasCreate(&handle), "cublasCreate"); }
  cublasHandle_t handle = nullptr;
};

const LibraryFacts kFacts([](gpu::Facts& facts) {
  const auto part = [](libraryPropertyType which) {
    int value = 0;
    Check(cublasGetProperty(which, &value), "cublasGetProperty");
    return value;
  };
  facts.emplace_back("cuBLAS",
                     Text(part(MAJOR_VERSION), ".", part(MINOR_VERSION), ".", part(PATCH_LEVEL)));
});

}  // namespace

void Check(cublasStatus_t status, std::string_view what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  Fail("cuBLAS failed in ", what, ": ", cublasGetStatusName(status));
}

cublasHandle_t Cublas() {
  cublasHandle_t handle = OfThisDevice<Library>().handle;
  Check(cublasSetStream(handle, CurrentStream()), "cublasSetStream");
  return handle;
}

cudaDataType LibraryTypeOf(DType dtype) {
  if (dtype == DType::kFloat16) return CUDA_R_16F;
  if (dtype == DType::kBFloat16) return CUDA_R_16BF;
  if (dtype == DType::kFloat32) return CUDA_R_32F;
  Require(dtype == DType::kFloat64, "got ", dtype, "; expected a float type");
  return CUDA_R_64F;
}

}  // namespace mxnet::cuda
