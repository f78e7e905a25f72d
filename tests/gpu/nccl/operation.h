// One member's part in a collective of the simulated NCCL.
#pragma once

#include <cuda_runtime_api.h>
#include <nccl.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "nccl/board.h"

namespace simulator::nccl {

struct Operation {
  enum class Kind : uint8_t { kAllReduce, kReduce, kReduceScatter, kAllGather, kBroadcast };

  Kind kind;
  const void* send;
  void* receive;
  size_t count;
  ncclDataType_t type;
  cudaStream_t stream;
  ncclRedOp_t reduction = ncclSum;
  int root = 0;

  // Throws unless the arguments are as NCCL's documentation asks.
  void Check(int rank, int size) const;

  // These two are work on the device. The second throws if the members' calls differ.
  void Post(Board& board, int rank) const;
  void Collect(const Board& board, int rank) const;
};

}  // namespace simulator::nccl
