#include "executor/plan/backward_parts.h"

#include <algorithm>

namespace mxnet {
namespace {

// The gradients whose arrays a step touches. Other values may live there before the gradient does.
std::vector<int64_t> GradientsIn(const Plan& plan, const Step& step) {
  std::vector<int64_t> touched;
  for (const Indices* ids : {&step.inputs, &step.outputs}) {
    for (const int id : *ids) {
      const auto [home, place] = plan.locations[id];
      if (home == Location::Home::kInputGrad) touched.push_back(place);
    }
  }
  return touched;
}

}  // namespace

std::vector<Plan::Part> CutBackward(const Plan& plan, int64_t bytes) {
  if (!plan.backward) return {};
  const std::vector<Plan::Instruction>& instructions = plan.backward->instructions;
  std::vector<size_t> first(plan.grads.size(), instructions.size());
  std::vector<size_t> last(plan.grads.size());
  for (size_t i = 0; i < instructions.size(); ++i) {
    for (const int64_t grad : GradientsIn(plan, instructions[i].step)) {
      first[grad] = std::min(first[grad], i);
      last[grad] = i;
    }
  }
  std::vector<int64_t> finished_bytes(instructions.size());
  for (size_t grad = 0; grad < last.size(); ++grad) {
    if (first[grad] == instructions.size()) return {};  // No part would write it.
    finished_bytes[last[grad]] += plan.specs[plan.grads[grad]].bytes();
  }

  std::vector<Plan::Part> parts;
  size_t begin = 0;
  int64_t gathered = 0;
  for (size_t end = 1; end <= instructions.size(); ++end) {
    gathered += finished_bytes[end - 1];
    if (gathered < std::max<int64_t>(bytes, 1) && end < instructions.size()) continue;
    Plan::Part& part = parts.emplace_back(begin, end);
    for (size_t grad = 0; grad < last.size(); ++grad) {
      if (first[grad] >= end || last[grad] < begin) continue;
      (first[grad] >= begin ? part.begun_grads : part.resumed_grads).push_back(grad);
    }
    begin = end;
    gathered = 0;
  }
  if (parts.size() == 1) parts.clear();
  return parts;
}

}  // namespace mxnet
