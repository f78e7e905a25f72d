// GpuNetwork, on NCCL. It is a plugin apart from CUDA's, which so loads on a machine without NCCL.
#include <cuda_runtime_api.h>
#include <nccl.h>

#include <cstring>

#include "base/plugin.h"
#include "distributed/gpu_network.h"

namespace mxnet::distributed {
namespace {

void Check(ncclResult_t status, std::string_view what) {
  if (status == ncclSuccess) return;
  const std::string_view detail = ncclGetLastError(nullptr);
  Fail("NCCL failed in ", what, ": ", ncclGetErrorString(status), detail.empty() ? "" : ": ",
       detail);
}

ncclDataType_t TypeOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return ncclFloat32;
    case DType::kFloat64:
      return ncclFloat64;
    case DType::kUint8:
      return ncclUint8;
    case DType::kInt8:
      return ncclInt8;
    case DType::kInt32:
      return ncclInt32;
    case DType::kInt64:
      return ncclInt64;
    default:  // NCCL would round 16-bit floats at every hop, so callers widen them.
      Fail("GPUs do not reduce ", dtype);
  }
}

ncclRedOp_t OperationOf(Reduction reduction) {
  if (reduction == Reduction::kSum) return ncclSum;
  return reduction == Reduction::kMax ? ncclMax : ncclMin;
}

cudaStream_t StreamOf(GroupMember::Queue queue) {
  return reinterpret_cast<cudaStream_t>(queue);  // NOLINT(performance-no-int-to-ptr)
}

// Members last until the process ends, by when the CUDA runtime may be gone, so none is destroyed.
class NcclMember final : public GroupMember {
 public:
  NcclMember(ncclComm_t communicator, int rank) : communicator_(communicator), rank_(rank) {}

  void AllReduce(Queue queue, const Tensor& values, Reduction reduction) override {
    Check(ncclAllReduce(values.address, values.address, values.size(), TypeOf(values.dtype),
                        OperationOf(reduction), Healthy(), StreamOf(queue)),
          "ncclAllReduce");
  }

  void ReduceScatter(Queue queue, const Tensor& whole, const Tensor& part) override {
    Check(ncclReduceScatter(whole.address, part.address, part.size(), TypeOf(part.dtype), ncclSum,
                            Healthy(), StreamOf(queue)),
          "ncclReduceScatter");
  }

  void AllGather(Queue queue, std::byte* whole, int64_t part_bytes) override {
    Check(ncclAllGather(whole + (rank_ * part_bytes), whole, part_bytes, ncclUint8, Healthy(),
                        StreamOf(queue)),
          "ncclAllGather");
  }

  void Broadcast(Queue queue, const void* source, void* target, int64_t bytes, int root) override {
    Check(ncclBroadcast(rank_ == root ? source : target, target, bytes, ncclUint8, root, Healthy(),
                        StreamOf(queue)),
          "ncclBroadcast");
  }

  void Sum(Queue queue, const Tensor& term, void* sum, int root) override {
    Check(ncclReduce(term.address, rank_ == root ? sum : nullptr, term.size(), TypeOf(term.dtype),
                     ncclSum, root, Healthy(), StreamOf(queue)),
          "ncclReduce");
  }

 private:
  // A network's faults come after the call that met them has returned.
  ncclComm_t Healthy() const {
    ncclResult_t state = ncclSuccess;
    Check(ncclCommGetAsyncError(communicator_, &state), "ncclCommGetAsyncError");
    Check(state, "an earlier collective");
    return communicator_;
  }

  ncclComm_t communicator_;
  int rank_;
};

class Nccl final : public GpuNetwork {
 public:
  std::string IdentityOf(int device) const override {
    cudaDeviceProp gpu = {};
    const cudaError_t status = cudaGetDeviceProperties(&gpu, device);
    Require(status == cudaSuccess,
            "CUDA failed in describing the GPU: ", cudaGetErrorString(status));
    return {static_cast<const char*>(gpu.uuid.bytes), sizeof(gpu.uuid.bytes)};
  }

  std::string Invite() const override {
    ncclUniqueId id = {};
    Check(ncclGetUniqueId(&id), "ncclGetUniqueId");
    return {static_cast<const char*>(id.internal), sizeof(id.internal)};
  }

  std::unique_ptr<GroupMember> Join(std::string_view invitation, int device, int rank,
                                    int size) const override {
    ncclUniqueId id = {};
    Require(invitation.size() == sizeof(id), "the ranks have different versions of NCCL");
    std::memcpy(&id, invitation.data(), sizeof(id));
    gpu::TheDriver().Select(device);
    ncclComm_t communicator = nullptr;
    Check(ncclCommInitRank(&communicator, size, id, rank), "ncclCommInitRank");
    return std::make_unique<NcclMember>(communicator, rank);
  }

  std::vector<std::unique_ptr<GroupMember>> Group(std::span<const int> devices) const override {
    const auto size = static_cast<int>(devices.size());
    std::vector<ncclComm_t> communicators(size);
    Check(ncclCommInitAll(communicators.data(), size, devices.data()), "ncclCommInitAll");
    std::vector<std::unique_ptr<GroupMember>> members(size);
    for (int i = 0; i < size; ++i) members[i] = std::make_unique<NcclMember>(communicators[i], i);
    return members;
  }

  void Together(FunctionRef<void()> calls) const override {
    Check(ncclGroupStart(), "ncclGroupStart");
    try {
      calls();
    } catch (...) {
      ncclGroupEnd();  // Or the thread's later calls would all be held back.
      throw;
    }
    Check(ncclGroupEnd(), "ncclGroupEnd");
  }
};

}  // namespace
}  // namespace mxnet::distributed

MXWEAVE_PLUGIN {
  static const mxnet::distributed::GpuNetwork* const network = new mxnet::distributed::Nccl();
  return network;
}
