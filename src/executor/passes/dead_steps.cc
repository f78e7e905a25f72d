#include "executor/passes/dead_steps.h"

#include <algorithm>
#include <ranges>

namespace mxnet {

void RemoveDeadSteps(std::vector<Step>& steps, const ValueIds& results, const Program& program) {
  std::vector<bool> is_used(program.num_values());
  for (const int id : results) is_used[id] = true;
  for (Step& step : std::views::reverse(steps)) {
    const auto mutates = [&](int input) { return step.attrs->Mutates(input, program.is_train()); };
    if (std::ranges::any_of(step.outputs, [&](int id) -> bool { return is_used[id]; }) ||
        std::ranges::any_of(step.attrs->mutated_inputs(), mutates)) {
      for (const int id : step.inputs) is_used[id] = true;
    } else {
      step.attrs = nullptr;
    }
  }
  std::erase_if(steps, [](const Step& step) { return step.attrs == nullptr; });
}

}  // namespace mxnet
