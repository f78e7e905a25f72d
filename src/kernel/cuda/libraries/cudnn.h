// What every user of cuDNN needs.
#pragma once

#include <cudnn.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/dtype.h"

namespace mxnet::cuda {

// Throws unless the call that `what` names has succeeded.
void Check(cudnnStatus_t status, std::string_view what);
// Whether the call was valid, but cuDNN has no code for it.
constexpr bool IsUnsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}
// False in that case, so that the caller can do the work another way. Otherwise as Check.
bool Accepted(cudnnStatus_t status, std::string_view what);

// The current device's handle, bound to the current stream. Throws if the cuDNN that was loaded
// cannot stand for the one that the plugin was built against.
cudnnHandle_t Cudnn();

// For the floating-point dtypes.
cudnnDataType_t CudnnType(DType dtype);
// The factors alpha and beta with which a function overwrites its result.
const void* CudnnOne(DType dtype);
const void* CudnnZero();

// Owns one of cuDNN's descriptors: Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor>.
template <class Descriptor, cudnnStatus_t (*kDestroy)(Descriptor)>
struct DescriptorDeleter {
  void operator()(Descriptor descriptor) const { kDestroy(descriptor); }
};
template <class Descriptor, cudnnStatus_t (*kDestroy)(Descriptor)>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Descriptor>, DescriptorDeleter<Descriptor, kDestroy>>;

constexpr bool FitsDescriptor(int64_t values) { return values > 0 && values < INT32_MAX; }

// For cuDNN's fixed functions. The number of values must fit.
class TensorDescriptor {
 public:
  // To be filled in by cuDNN.
  TensorDescriptor();
  // Row-major if there are no strides.
  TensorDescriptor(DType dtype, std::span<const int64_t> dims,
                   std::span<const int64_t> strides = {});

  cudnnTensorDescriptor_t get() const { return descriptor_.get(); }

 private:
  Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor> descriptor_;
};

}  // namespace mxnet::cuda
