#include "executor/footprint.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/settings.h"
#include "executor/plan.h"
#include "executor/staged_graph.h"
#include "kernel/cpu/tiled/convolution.h"
#include "operator/nn/depthwise_block.h"
#include "storage/size_class.h"

namespace mxnet {
namespace {

using Sizes = std::vector<int64_t>;

constexpr int64_t kFloatBytes = sizeof(float);

int64_t BytesOf(const ArraySpec& spec) { return spec.shape.size() * ElementSize(spec.dtype); }

// What the pool comes to hold for blocks that are taken and freed, again and again.
class PoolModel {
 public:
  void TakeTogether(const Sizes& requests) {
    std::map<int, int64_t> counts;
    for (const int64_t request : requests) {
      const int index = storage::SizeClass(request).index;
      Bin& bin = bins_[index];
      bin.blocks = std::max(bin.blocks, ++counts[index]);
      bin.touched = std::max(bin.touched, request);  // The pages beyond that are never resident.
    }
    peak_ = std::max(peak_, std::reduce(requests.begin(), requests.end()));
  }

  int64_t bytes() const {
    int64_t kept = 0;
    for (const auto& [index, bin] : bins_) kept += bin.blocks * bin.touched;
    return std::min(kept, peak_ + (GetSetting(Setting::kPoolMegabytes) << 20));
  }

 private:
  struct Bin {
    int64_t blocks = 0;
    int64_t touched = 0;
  };

  std::map<int, Bin> bins_;
  int64_t peak_ = 0;
};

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
int64_t Rehearse(const Plan& plan, const Plan::Run& run, PoolModel& pool) {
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
    pool.TakeTogether(blocks);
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

  PoolModel pool;
  Footprint footprint = {.saved = plan.saved_bytes};
  footprint.packed = std::min(Rehearse(plan, plan.forward, pool),
                              GetSetting(Setting::kPackedWeightMegabytes) << 20);
  if (plan.backward && has_gradients) Rehearse(plan, *plan.backward, pool);
  footprint.working = pool.bytes();
  for (const int id : plan.outputs) {
    footprint.outputs += BytesOf(plan.specs[id]) * (has_gradients ? 2 : 1);
  }
  return footprint;
}

}  // namespace mxnet
