#include "engine/cuda/runtime.h"

#include <mutex>

#include "base/error.h"
#include "engine/gpu_stream.h"

namespace mxnet::cuda {
namespace {

gpu::Stream& Turn() {
  gpu::Stream* const stream = gpu::Stream::Current();
  Require(stream != nullptr, "a GPU kernel was called outside an operation on a GPU");
  return *stream;
}

struct Properties {
  std::once_flag once;
  cudaDeviceProp values = {};
};

}  // namespace

void Check(cudaError_t status, std::string_view what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or libraries that look at it would report this failure as their own.
  Fail("CUDA failed in ", what, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status),
       ")");
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): the driver made it from a pointer.
cudaStream_t CurrentStream() { return reinterpret_cast<cudaStream_t>(Turn().queue()); }
int CurrentDevice() { return Turn().device(); }

// The stream for collectives launches kernels too, from another thread.
const cudaDeviceProp& DeviceProperties() {
  static auto* const all = new std::vector<Properties>(NumGpus());
  Properties& own = (*all)[CurrentDevice()];
  std::call_once(own.once, [&] {
    Check(cudaGetDeviceProperties(&own.values, CurrentDevice()), "describing the GPU");
  });
  return own.values;
}

void KeepUntilDone(std::shared_ptr<const void> object) { Turn().KeepUntilDone(std::move(object)); }
bool IsCapturing() { return Turn().is_capturing(); }

}  // namespace mxnet::cuda
