#include "executor/passes/fusion.h"

#include <algorithm>
#include <limits>

#include "executor/passes/dead_steps.h"

namespace mxnet {

void Fuse(Program& program, std::vector<Step>& steps, const ValueIds& kept) {
  const auto run = [&](std::initializer_list<void (*)(StepIndex&)> passes) {
    for (const auto pass : passes) {
      StepIndex index(program, steps, kept);
      pass(index);
      index.Commit();
      RemoveDeadSteps(steps, kept, program);
    }
  };
  run({MergeCommonSteps});
  if (!program.is_for_gpu()) run({FuseRescaledSums, RememberScales});
  run({FoldConstants, FuseEpilogues});
  if (!program.is_for_gpu()) {
    run({SkipUnreadPixels, SkipUnreadPixels});  // Through a bottleneck's last 1x1, into its 3x3.
    run({FuseDepthwiseBlocks, FuseFixedBatchNorms, FuseStridedProducts});
  }
  run({FuseElementwiseChains});
}

bool Mutates(const Step& step, const Program& program) {
  return std::ranges::any_of(step.attrs->mutated_inputs(), [&](int input) {
    return step.attrs->Mutates(input, program.is_train());
  });
}

bool IsPure(const Step& step, const StepIndex& index) {
  const Op& op = step.attrs->op();
  const bool is_random =
      (op.resource_request != nullptr && op.resource_request(*step.attrs).random) ||
      (op.resource_request_ex != nullptr &&
       op.resource_request_ex(*step.attrs, DeviceType::kCpu, DispatchMode::kComputeEx).random);
  return !is_random && step.attrs->subgraphs().empty() && index.AreSteady(step.inputs) &&
         index.AreSteady(step.outputs);
}

std::optional<std::pair<double, double>> BoundsOf(const Step& step) {
  const std::string_view name = step.attrs->op().name;
  if (name == "relu" || (name == "Activation" && TextOf(*step.attrs, "act_type") == "relu")) {
    return std::pair(0, std::numeric_limits<double>::infinity());
  }
  double low = 0;
  double high = 0;
  const bool is_clip = name == "clip" && ParseValue(TextOf(*step.attrs, "a_min"), low) &&
                       ParseValue(TextOf(*step.attrs, "a_max"), high) && low <= high;
  return is_clip ? std::optional(std::pair(low, high)) : std::nullopt;
}

bool IsPlainSum(const Step& step, const Program& program) {
  const std::string_view name = step.attrs->op().name;
  const auto is_whole = [&](int id) {
    return program.SpecOf(id) == program.SpecOf(step.outputs[0]);
  };
  return (name == "elemwise_add" || name == "broadcast_add" || name == "add_n") &&
         step.inputs.size() == 2 && std::ranges::all_of(step.inputs, is_whole);
}

}  // namespace mxnet
