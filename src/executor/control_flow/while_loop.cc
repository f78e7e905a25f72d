#include <algorithm>

#include "engine/engine.h"
#include "executor/control_flow/subgraph.h"

namespace mxnet::control_flow {
namespace {

struct WhileParams {
  int64_t num_args;
  int64_t num_outputs;
  int64_t num_out_data;
  std::optional<int64_t> max_iterations;
  Dims cond_input_locs;
  Dims func_input_locs;
  Dims func_var_locs;

  static void Declare(Fields<WhileParams>& fields) {
    fields.Required("num_args", &WhileParams::num_args, "The count of subgraphs and inputs.");
    fields.Required("num_outputs", &WhileParams::num_outputs, "The count of the body's outputs.");
    fields.Required("num_out_data", &WhileParams::num_out_data,
                    "How many of those are stacked. The rest are the loop variables.");
    fields.Required("max_iterations", &WhileParams::max_iterations,
                    "The most steps to take. With None, the stacked outputs are not padded.");
    fields.Required("cond_input_locs", &WhileParams::cond_input_locs,
                    "The inputs that the condition reads.");
    fields.Required("func_input_locs", &WhileParams::func_input_locs,
                    "The inputs that the body reads.");
    fields.Required("func_var_locs", &WhileParams::func_var_locs,
                    "Where the loop variables are among the body's inputs.");
  }

  void CheckWiring(const Subgraphs& graphs, int64_t num_inputs) const {
    CheckSubgraph(*graphs[0], "the condition", cond_input_locs, num_inputs, 1);
    CheckSubgraph(*graphs[1], "the body", func_input_locs, num_inputs, num_outputs);
    const auto is_valid = [&](int64_t at) { return at >= 0 && at < std::ssize(func_input_locs); };
    Require(num_out_data >= 0 && num_out_data == num_outputs - std::ssize(func_var_locs) &&
                std::ranges::all_of(func_var_locs, is_valid),
            "func_var_locs is ", func_var_locs, ", which does not fit the body");
    const int64_t limit = max_iterations.value_or(0);
    Require(limit >= 0, "max_iterations is ", limit, "; expected 0 or more");
  }

  // Where the loop variables are among the operator's inputs.
  Dims VariableLocations() const {
    Dims locations;
    for (const int64_t at : func_var_locs) locations.push_back(func_input_locs[at]);
    return locations;
  }
};

template <class Value>
void InferWhile(Inference<Value>& values) {
  const auto& params = values.template params<WhileParams>();
  const Subgraphs& graphs = values.attrs.subgraphs();
  InferThrough(values, *graphs[0], params.cond_input_locs);
  const std::vector<Value> outputs = InferThrough(values, *graphs[1], params.func_input_locs);
  for (int i = 0; i < params.num_out_data; ++i) {
    values.SetOutput(i, Stacked(outputs[i], params.max_iterations.value_or(kUnknownDim)));
  }
  int output = static_cast<int>(params.num_out_data);
  for (const int64_t input : params.VariableLocations()) {
    // A variable may change its shape at each step, and then the last is not known ahead.
    if constexpr (std::is_same_v<Value, DType>) values.SetInput(input, outputs[output]);
    if (values.input(input) == outputs[output]) values.SetOutput(output, outputs[output]);
    ++output;
  }
}

NDArrays DriveWhile(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const auto& params = attrs.params<WhileParams>();
  const Subgraphs& graphs = attrs.subgraphs();
  const Context context = inputs[0].context();
  const Dims variables = params.VariableLocations();
  NDArrays current(inputs.begin(), inputs.end());
  const auto pick = [&](const Dims& locations) { return Picked<NDArray>(current, locations); };
  std::vector<NDArrays> steps(params.num_out_data);
  int64_t step = 0;
  for (; step < params.max_iterations.value_or(INT64_MAX); ++step) {
    if (!Holds(*graphs[0], pick(params.cond_input_locs), context)) break;
    const NDArrays results =
        graphs[1]->Call({.inputs = pick(params.func_input_locs), .context = context});
    for (size_t i = 0; i < steps.size(); ++i) steps[i].push_back(results[i]);
    for (size_t i = 0; i < variables.size(); ++i) current[variables[i]] = results[steps.size() + i];
    // Small steps never have to wait, so a long loop must give an interrupt its chance.
    if (step % 1024 == 1023) engine::AllowInterrupt();
  }
  if (params.max_iterations) {
    return LoopOutputs(attrs, inputs, steps, *params.max_iterations, pick(variables));
  }
  const OpAttrsPtr bounded =
      ParseOp(attrs.op(), With(attrs.text(), {{"max_iterations", step}}), graphs);
  return LoopOutputs(*bounded, inputs, steps, step, pick(variables));
}

const OperatorFamily kFamily([] {
  Define<WhileParams>("_while_loop",
                      "Runs a subgraph while another holds. Build it with contrib.while_loop.", 2)
      .InferShape(InferWhile)
      .InferType(InferWhile)
      .Drive(DriveWhile);
});

}  // namespace
}  // namespace mxnet::control_flow
