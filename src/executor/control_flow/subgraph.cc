#include "executor/control_flow/subgraph.h"

#include <algorithm>

#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "kernel/cpu/convert.h"
#include "ndarray/occupied_memory.h"

namespace mxnet::control_flow {
namespace {

NDArray Stack(std::span<const NDArray> steps, int64_t length) {
  NDArray stacked = Invoke("stack", steps)[0];
  if (std::ssize(steps) == length) return stacked;
  ArraySpec padding = stacked.spec();
  padding.shape[0] = length - std::ssize(steps);
  const NDArrays parts = {stacked, Filled(padding, stacked.context(), 0)};
  return Invoke("Concat", parts, {{"dim", 0}})[0];
}

}  // namespace

void CheckSubgraph(const CachedGraph& graph, std::string_view name, const Dims& locations,
                   int64_t num_choices, int64_t num_outputs) {
  const auto is_valid = [&](int64_t location) { return location >= 0 && location < num_choices; };
  Require(locations.size() == graph.num_inputs() && std::ranges::all_of(locations, is_valid),
          "the locations ", locations, " do not fit the ", graph.num_inputs(), " inputs of ", name);
  Require(std::ssize(graph.heads()) == num_outputs, name, " has ", graph.heads().size(),
          " outputs; expected ", num_outputs);
}

bool Holds(const CachedGraph& condition, std::span<const NDArray> inputs, Context context) {
  const ModeScope unrecorded({false, ThreadMode().is_training, ThreadMode().casts});
  const NDArray verdict = condition.Call({.inputs = inputs, .context = context})[0];
  Require(verdict.size() == 1, "the condition has shape ", verdict.shape(),
          "; expected one element");
  bool holds = false;
  verdict.Read([&](const Tensor& value) { cpu::Copy(value, {&holds, {1}, DType::kBool}); });
  return holds;
}

Shape Stacked(const Shape& shape, int64_t count) {
  if (!shape.has_rank()) return shape;
  Dims dims = shape.dims();
  dims.insert(dims.begin(), count);
  return dims;
}

NDArrays LoopOutputs(const OpAttrs& attrs, std::span<const NDArray> inputs,
                     std::span<const NDArrays> steps, int64_t length,
                     std::span<const NDArray> states) {
  NDArrays outputs;
  if (!steps.empty() &&
      steps[0].empty()) {  // The body never ran, so only inference knows its specs.
    Specs specs(attrs.num_outputs());
    InferOutputs(attrs, SpecsOf(inputs), specs);
    for (size_t i = 0; i < steps.size(); ++i) {
      outputs.push_back(Filled(specs[i], inputs[0].context(), 0));
    }
  } else {
    for (const NDArrays& values : steps) outputs.push_back(Stack(values, length));
  }
  const OccupiedMemory given(inputs);
  for (const NDArray& state : states) {
    outputs.push_back(given.Overlaps(state) ? CopyOf(state, state.context()) : state);
  }
  return outputs;
}

}  // namespace mxnet::control_flow
