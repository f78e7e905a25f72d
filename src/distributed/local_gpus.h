// Sums and copies among the GPUs of one process, over NCCL. They are engine operations, which
// nothing records. Each declines arrays that are not dense, alike, and on two or more GPUs with one
// on each. If NCCL cannot be had, they warn once and decline all.
#pragma once

#include <span>

#include "ndarray/ndarray.h"

namespace mxnet::distributed {

// On the first array's GPU, or null if it declines. 16-bit floats are summed in float32.
NDArray SumAmongGpus(std::span<const NDArray> terms);

// `value` may share its GPU with one of the targets. Returns false if it declines.
bool BroadcastAmongGpus(const NDArray& value, std::span<const NDArray> targets);

}  // namespace mxnet::distributed
