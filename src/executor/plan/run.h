// Running one phase of a plan as an engine operation, or as one for each of its parts.
#pragma once

#include <memory>
#include <vector>

#include "executor/plan/plan.h"
#include "ndarray/ndarray.h"

namespace mxnet {

// The arrays that a plan's locations refer to. All are detached.
struct PlanArrays {
  Context context;
  NDArrays inputs;  // For the backward phase, inputs and outputs that nothing saved may be null.
  NDArrays outputs;
  NDArrays output_grads;
  NDArrays input_grads;  // For each of the plan's sources.
  NDArray saved_arena;
  NDArray temporary_arena;
  std::vector<NDArray> sparse;  // Outside a run, only the saved ones.

  NDArray Locate(const Plan& plan, int value) const;
};

// The arrays that the phase writes must overlap no others.
void PushForward(const std::shared_ptr<const Plan>& plan, PlanArrays arrays);
void PushBackward(const std::shared_ptr<const Plan>& plan, PlanArrays arrays);

// Room for values whose lifetimes a plan manages.
NDArray MakeArena(int64_t bytes, Context context);

}  // namespace mxnet
