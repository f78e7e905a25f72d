// How a round moves dense values, which are on the host or on the GPU whose stream it runs on.
#pragma once

#include "distributed/call.h"
#include "distributed/gpu_network.h"
#include "engine/gpu_stream.h"

namespace mxnet::distributed {

// If every rank's values are on its GPU of the job's group, they go directly, and the calls only
// add to the stream. Otherwise those on a GPU visit the host, in the messages that the host's own
// would make. The ranks settle which as they begin the round, so they cannot differ.
class Link {
 public:
  explicit Link(CollectiveCall::Begin begin);

  // As Transport has them, except that the parts are all of one size.
  void AllReduce(const Tensor& source, const Tensor& values, Reduction reduction) const;
  void ReduceScatter(const Tensor& whole, const Tensor& part) const;
  void AllGather(const Tensor& whole) const;
  void Broadcast(const Tensor& values, int root) const;

  // For several of those calls, whose results are not used until this returns.
  void Together(FunctionRef<void()> calls) const;

 private:
  // Runs `move` on copies in the host's memory, where they are not there. The two may be one.
  void OnHost(const Tensor& read, const Tensor& written,
              FunctionRef<void(const Tensor& read, const Tensor& written)> move) const;

  gpu::Stream* stream_ = gpu::Stream::Current();
  Transport* transport_ = nullptr;
  GroupMember* member_ = nullptr;
  bool is_alone_ = false;
};

}  // namespace mxnet::distributed
