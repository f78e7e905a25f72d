// The job's one group of GPUs, in which each rank has the GPU that they first all used together.
// NCCL's kernels wait for each other, so several groups at work on one GPU could deadlock.
// Only rounds make these calls, and so one at a time.
#pragma once

#include "distributed/gpu_network.h"

namespace mxnet::distributed {

// Whether this rank's `device` is in the group, or might yet be.
bool MayBeInJobGroup(int device);

// For a round in which that holds on every rank. The first call forms the group. If that fails, it
// warns, and gives null on every rank.
GroupMember* MemberOfJobGroup(Transport& transport, int device);

}  // namespace mxnet::distributed
