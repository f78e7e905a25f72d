// One forward call of a plan, with what its backward pass needs.
#pragma once

#include <memory>
#include <span>

#include "executor/plan/run.h"
#include "imperative/tape.h"

namespace mxnet {

class Frame {
 public:
  // Runs the forward phase. `outputs` has an entry for each of the plan's; null ones are made.
  Frame(std::shared_ptr<const Plan> plan, Context context, std::span<const NDArray> inputs,
        std::span<NDArray> outputs);

  // Before any backward pass: holds on to the inputs and outputs that it needs, and no others.
  void KeepOnlySaved(std::span<const NDArray> inputs);

  // A gradient for each input that needs one, or null if the plan has none for it. A null output
  // gradient counts as zeros. If the thread is recording, so is this.
  NDArrays Backward(const BackwardRequest& request) const;

 private:
  // Whether the plan's backward phase could change an array in work that nobody asked for.
  bool WouldOverreach(const BackwardRequest& request) const;
  // Goes one operator at a time. To be recorded, it needs `origins`, which says where on the tape
  // each input came from.
  NDArrays BackwardOnTape(const BackwardRequest& request, std::span<const TapeEntry> origins) const;

  std::shared_ptr<const Plan> plan_;
  PlanArrays arrays_;
};

}  // namespace mxnet
