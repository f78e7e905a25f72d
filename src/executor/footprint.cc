#include "executor/footprint.h"

#include <algorithm>
#include <numeric>

#include "base/settings.h"
#include "executor/plan/plan.h"
#include "executor/staged_graph.h"
#include "kernel/cpu/tiled/convolution.h"
#include "operator/nn/depthwise_block.h"

namespace mxnet {
namespace {

using Sizes = Footprint::Sizes;

constexpr int64_t kFloatBytes = sizeof(float);

int64_t BytesOf(const ArraySpec& spec) { return spec.shape.size() * ElementSize(spec.dtype); }

Specs SpecsOf(const Plan& plan, const Indices& ids, bool widens) {
  Specs specs;
  for (const int id : ids) {
    specs.push_back(plan.specs[id]);
    if (widens) specs.back().dtype = ComputeDType(specs.back().dtype);
  }
  return specs;
}

// The copies that a convolution or a dense layer makes of its weights.
Sizes PackedWeights(const Plan& plan, const Plan::Instruction& instruction, bool are_kept) {
  const auto& [step, kernel, random_offset] = instruction;
  const Specs inputs = SpecsOf(plan, step.inputs, kernel.widens);
  const Specs outputs = SpecsOf(plan, step.outputs, kernel.widens);
  if (const auto stage = StageOf({{*step.attrs}, inputs, outputs})) {
    return {tiled::PackedFilterSize(stage->convolution, are_kept) * kFloatBytes};
  }
  const std::string_view name = step.attrs->op().name;
  const bool is_dense = name == "FullyConnected" || name == "fused:dense";
  const bool is_convolution = name.find("convolution") != std::string_view::npos;
  const bool packs = is_convolution || name == "fused:depthwise_block" ||
                     name.find("rnn") != std::string_view::npos || (is_dense && are_kept);
  Sizes sizes;
  for (size_t i = 1; packs && kernel.compute_ex != nullptr && i < inputs.size(); ++i) {
    const bool is_given = plan.locations[step.inputs[i]].home == Location::Home::kInput;
    if (is_given && inputs[i].shape.rank() > 1) sizes.push_back(BytesOf(inputs[i]));
  }
  return sizes;
}

// Returns the bytes of the packed weights that outlast the run.
int64_t Rehearse(const Plan& plan, const Plan::Run& run, std::vector<Sizes>& steps) {
  int64_t packed = 0;
  for (const Plan::Instruction& instruction : run.instructions) {
    const bool widens = instruction.kernel.widens;
    const bool keeps_weights = !plan.is_train && !widens;
    Sizes blocks = PackedWeights(plan, instruction, keeps_weights);
    if (keeps_weights) {
      packed += std::reduce(blocks.begin(), blocks.end());
      blocks.clear();
    }
    for (const Indices* operands : {&instruction.step.inputs, &instruction.step.outputs}) {
      for (const int id : *operands) {
        const ArraySpec& spec = plan.specs[id];
        if (widens && IsHalf(spec.dtype)) blocks.push_back(spec.shape.size() * kFloatBytes);
      }
    }
    blocks.push_back(run.arena_bytes);
    if (steps.empty() || steps.back() != blocks) steps.push_back(std::move(blocks));
  }
  return packed;
}

}  // namespace

Footprint FootprintOf(std::span<const Entry> heads, std::span<const ArraySpec> inputs,
                      std::span<const bool> needs_grad, bool is_train) {
  const std::vector<const Node*> order = TopologicalOrder(heads);
  if (const auto driven = std::ranges::find_if(order, IsDriven); driven != order.end()) {
    Fail("the memory of '", (*driven)->name, "' depends on what happens as it runs");
  }
  const auto num_inputs = std::ranges::count_if(order, &Node::is_variable);
  Require(std::ssize(inputs) == num_inputs && needs_grad.size() == inputs.size(), "the graph got ",
          inputs.size(), " inputs; expected ", num_inputs);
  const Plan plan({heads, order, inputs, needs_grad, is_train, Context()});
  const bool has_gradients = !plan.sources.empty();
  Require(plan.backward || !has_gradients, "an operator of the graph has no gradient");

  Footprint footprint = {.saved = plan.saved_bytes};
  footprint.packed = std::min(Rehearse(plan, plan.forward, footprint.forward),
                              GetSetting(Setting::kPackedWeightMegabytes) << 20);
  if (plan.backward && has_gradients) Rehearse(plan, *plan.backward, footprint.backward);
  for (const int id : plan.outputs) footprint.outputs.push_back(BytesOf(plan.specs[id]));
  return footprint;
}

}  // namespace mxnet
