// Moves values between GPUs, without the host. The NCCL plugin implements it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/gpu.h"
#include "distributed/transport.h"

namespace mxnet::distributed {

// One GPU's place in a group, whose members all make the same calls in the same order. A call only
// adds work to `queue`, which is that GPU's, as are the addresses. Sums take no booleans.
class GroupMember {
 public:
  using Queue = gpu::Driver::Queue;

  virtual ~GroupMember() = default;

  // As Transport has them, except that the parts are all of one size.
  virtual void AllReduce(Queue queue, const Tensor& values, Reduction reduction) = 0;
  virtual void ReduceScatter(Queue queue, const Tensor& whole, const Tensor& part) = 0;
  virtual void AllGather(Queue queue, std::byte* whole, int64_t part_bytes) = 0;

  // Only the root's `source` is read, and it may be its target.
  virtual void Broadcast(Queue queue, const void* source, void* target, int64_t bytes,
                         int root) = 0;
  // Only the root's `sum` is written.
  virtual void Sum(Queue queue, const Tensor& term, void* sum, int root) = 0;
};

class GpuNetwork {
 public:
  virtual ~GpuNetwork() = default;

  // The same in every process that sees this GPU, whatever number it has there.
  virtual std::string IdentityOf(int device) const = 0;

  // A group across processes. One of them makes the invitation, and each then joins with a GPU of
  // its own, which waits for the others.
  virtual std::string Invite() const = 0;
  virtual std::unique_ptr<GroupMember> Join(std::string_view invitation, int device, int rank,
                                            int size) const = 0;
  // A group of this process's GPUs. Its members must be called Together.
  virtual std::vector<std::unique_ptr<GroupMember>> Group(std::span<const int> devices) const = 0;

  // The members' calls in `calls` reach their queues at its end, as one launch on each.
  virtual void Together(FunctionRef<void()> calls) const = 0;
};

// Loads the plugin on first use. Throws, and says why, if that fails.
const GpuNetwork& TheGpuNetwork();

}  // namespace mxnet::distributed
