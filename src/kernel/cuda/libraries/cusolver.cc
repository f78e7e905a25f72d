#include "kernel/cuda/libraries/cusolver.h"

#include "base/error.h"
#include "engine/cuda/runtime.h"

namespace mxnet::cuda {
namespace {

struct Library {
  Library() {
    Check(cusolverDnCreate(&handle), "cusolverDnCreate");
    Check(cusolverDnCreateSyevjInfo(&jacobi), "cusolverDnCreateSyevjInfo");
  }
  cusolverDnHandle_t handle = nullptr;
  syevjInfo_t jacobi = nullptr;
};

// The library has no function for this.
std::string NameOf(cusolverStatus_t status) {
  switch (status) {
    case CUSOLVER_STATUS_NOT_INITIALIZED:
      return "it could not start on this GPU";
    case CUSOLVER_STATUS_ALLOC_FAILED:
      return "out of memory";
    case CUSOLVER_STATUS_INVALID_VALUE:
      return "an argument is not valid";
    case CUSOLVER_STATUS_ARCH_MISMATCH:
    case CUSOLVER_STATUS_NOT_SUPPORTED:
      return "it does not support the call on this GPU";
    case CUSOLVER_STATUS_EXECUTION_FAILED:
      return "a kernel did not run";
    default:
      return Text("status ", static_cast<int>(status));
  }
}

const LibraryFacts kFacts([](gpu::Facts& facts) {
  const auto part = [](libraryPropertyType which) {
    int value = 0;
    Check(cusolverGetProperty(which, &value), "cusolverGetProperty");
    return value;
  };
  facts.emplace_back("cuSOLVER",
                     Text(part(MAJOR_VERSION), ".", part(MINOR_VERSION), ".", part(PATCH_LEVEL)));
});

}  // namespace

void Check(cusolverStatus_t status, std::string_view what) {
  if (status != CUSOLVER_STATUS_SUCCESS) Fail("cuSOLVER failed in ", what, ": ", NameOf(status));
}

cusolverDnHandle_t Cusolver() {
  cusolverDnHandle_t handle = OfThisDevice<Library>().handle;
  Check(cusolverDnSetStream(handle, CurrentStream()), "cusolverDnSetStream");
  return handle;
}

syevjInfo_t JacobiSettings() { return OfThisDevice<Library>().jacobi; }

}  // namespace mxnet::cuda
