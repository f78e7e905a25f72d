#include "kernel/cuda/libraries/cudnn.h"

#include <array>
#include <limits>
#include <string>

#include "engine/cuda/runtime.h"

namespace mxnet::cuda {
namespace {

// Before cuDNN 9 the major version counted in thousands.
size_t MajorOf(size_t version) { return version / (version < 90000 ? 1000 : 10000); }

std::string VersionText(size_t version) {
  const size_t minor = version / 100 % (version < 90000 ? 10 : 100);
  return Text(MajorOf(version), ".", minor, ".", version % 100);
}

// Empty if the loaded library will do. Patch releases can stand for each other.
std::string VersionProblem() {
  const size_t loaded = cudnnGetVersion();
  if (MajorOf(loaded) == CUDNN_MAJOR && loaded / 100 >= CUDNN_VERSION / 100) return {};
  return Text("cuDNN ", VersionText(loaded), " was loaded, but mxweave was built against cuDNN ",
              VersionText(CUDNN_VERSION), "; install cuDNN ", CUDNN_MAJOR, ".", CUDNN_MINOR,
              " or a later ", CUDNN_MAJOR, ".x, and see that LD_LIBRARY_PATH leads to no other");
}

struct Handle {
  Handle() {
    const std::string problem = VersionProblem();
    Require(problem.empty(), problem);
    Check(cudnnCreate(&value), "starting up");
  }

  cudnnHandle_t value = nullptr;
  cudaStream_t stream = nullptr;
};

int Narrowed(int64_t number) {
  Require(number <= std::numeric_limits<int>::max(), "an array of ", number,
          " values or more is too large for cuDNN");
  return static_cast<int>(number);
}

const LibraryFacts kFacts([](gpu::Facts& facts) {
  facts.emplace_back("cuDNN", Text(VersionText(cudnnGetVersion()), " (built against ",
                                   VersionText(CUDNN_VERSION), ")"));
  const std::string problem = VersionProblem();
  if (!problem.empty()) facts.emplace_back("cuDNN problem", problem);
});

}  // namespace

void Check(cudnnStatus_t status, std::string_view what) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 1024> details = {};
  cudnnGetLastErrorString(details.data(), details.size());
  Fail("cuDNN failed in ", what, ": ", cudnnGetErrorString(status), details[0] != 0 ? ": " : "",
       details.data());
}

bool Accepted(cudnnStatus_t status, std::string_view what) {
  if (IsUnsupported(status)) return false;
  Check(status, what);
  return true;
}

cudnnHandle_t Cudnn() {
  auto& handle = OfThisDevice<Handle>();
  if (handle.stream != CurrentStream()) {
    Check(cudnnSetStream(handle.value, CurrentStream()), "choosing a stream");
    handle.stream = CurrentStream();
  }
  return handle.value;
}

cudnnDataType_t CudnnType(DType dtype) {
  if (dtype == DType::kFloat16) return CUDNN_DATA_HALF;
  if (dtype == DType::kBFloat16) return CUDNN_DATA_BFLOAT16;
  if (dtype == DType::kFloat64) return CUDNN_DATA_DOUBLE;
  Require(dtype == DType::kFloat32, "got ", dtype, "; expected a floating-point dtype");
  return CUDNN_DATA_FLOAT;
}

const void* CudnnOne(DType dtype) {
  static constexpr double kDouble = 1;
  static constexpr float kFloat = 1;
  return dtype == DType::kFloat64 ? static_cast<const void*>(&kDouble) : &kFloat;
}

const void* CudnnZero() {
  static constexpr double kZero = 0;  // Read as a float, it is zero too.
  return &kZero;
}

TensorDescriptor::TensorDescriptor() {
  cudnnTensorDescriptor_t made = nullptr;
  Check(cudnnCreateTensorDescriptor(&made), "making a tensor descriptor");
  descriptor_.reset(made);
}

TensorDescriptor::TensorDescriptor(DType dtype, std::span<const int64_t> dims,
                                   std::span<const int64_t> strides)
    : TensorDescriptor() {
  Require(dims.size() <= CUDNN_DIM_MAX, "cuDNN takes at most ", CUDNN_DIM_MAX, " axes");
  std::array<int, CUDNN_DIM_MAX> narrow_dims = {};
  std::array<int, CUDNN_DIM_MAX> narrow_strides = {};
  int64_t packed = 1;
  for (size_t axis = dims.size(); axis-- > 0;) {
    narrow_dims[axis] = Narrowed(dims[axis]);
    narrow_strides[axis] = Narrowed(strides.empty() ? packed : strides[axis]);
    packed = Narrowed(packed * dims[axis]);
  }
  Check(cudnnSetTensorNdDescriptor(get(), CudnnType(dtype), static_cast<int>(dims.size()),
                                   narrow_dims.data(), narrow_strides.data()),
        "describing a tensor");
}

}  // namespace mxnet::cuda
