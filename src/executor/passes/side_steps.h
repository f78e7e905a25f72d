// Steps that a pass has taken out of a phase, to be run only now and then.
#pragma once

#include <unordered_map>
#include <vector>

#include "executor/plan/program.h"
#include "ndarray/ndarray.h"

namespace mxnet {

class SideSteps {
 public:
  using Arrays = std::unordered_map<int, NDArray>;  // By value.

  // Keeps those of `steps` that `results` depend on.
  SideSteps(std::vector<Step> steps, ValueIds results, const Program& program);

  // Runs them inside the current operation, given what they read, and returns the results.
  Arrays Run(Arrays values, Context context, bool is_train) const;

  // What the steps read and do not set.
  const ValueIds& given() const { return given_; }
  const ValueIds& results() const { return results_; }

 private:
  std::vector<Step> steps_;
  ValueIds given_;
  ValueIds results_;
  std::unordered_map<int, ArraySpec> specs_;
};

}  // namespace mxnet
