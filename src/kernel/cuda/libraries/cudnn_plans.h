// Choosing, keeping and running cuDNN's execution plans.
#pragma once

#include <cstdint>
#include <span>

#include "base/function_ref.h"
#include "base/lru_cache.h"
#include "kernel/cuda/libraries/cudnn_graph.h"

namespace mxnet::cuda {

struct PlanPolicy {
  bool times_plans;
  int64_t workspace_limit;  // In bytes.
};

// Runs the operation that `describe` returns, whose tensor of id i + 1 lies at addresses[i]. `key`
// holds all that it depends on but the dtype and the addresses. It may be run several times, so it
// must not read what it writes. False if no engine takes it, or there is no memory for any that
// does.
bool RunOperation(CacheKey key, DType dtype, const PlanPolicy& policy,
                  std::span<void* const> addresses, FunctionRef<GraphPart()> describe);

}  // namespace mxnet::cuda
