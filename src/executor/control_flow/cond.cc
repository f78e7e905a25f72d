#include "executor/control_flow/subgraph.h"

namespace mxnet::control_flow {
namespace {

struct CondParams {
  int64_t num_args;
  int64_t num_outputs;
  Dims cond_input_locs;
  Dims then_input_locs;
  Dims else_input_locs;

  static void Declare(Fields<CondParams>& fields) {
    fields.Required("num_args", &CondParams::num_args, "The count of subgraphs and inputs.");
    fields.Required("num_outputs", &CondParams::num_outputs, "The count of a branch's outputs.");
    fields.Required("cond_input_locs", &CondParams::cond_input_locs,
                    "The inputs that the condition reads.");
    fields.Required("then_input_locs", &CondParams::then_input_locs,
                    "The inputs that the first branch reads.");
    fields.Required("else_input_locs", &CondParams::else_input_locs,
                    "The inputs that the second branch reads.");
  }

  void CheckWiring(const Subgraphs& graphs, int64_t num_inputs) const {
    CheckSubgraph(*graphs[0], "the condition", cond_input_locs, num_inputs, 1);
    CheckSubgraph(*graphs[1], "the first branch", then_input_locs, num_inputs, num_outputs);
    CheckSubgraph(*graphs[2], "the second branch", else_input_locs, num_inputs, num_outputs);
  }
};

// An output is known only where the branches agree.
template <class Value>
void InferCond(Inference<Value>& values) {
  const auto& params = values.template params<CondParams>();
  const Subgraphs& graphs = values.attrs.subgraphs();
  InferThrough(values, *graphs[0], params.cond_input_locs);
  const std::vector<Value> first = InferThrough(values, *graphs[1], params.then_input_locs);
  const std::vector<Value> second = InferThrough(values, *graphs[2], params.else_input_locs);
  for (int i = 0; i < values.num_outputs(); ++i) {
    if constexpr (std::is_same_v<Value, DType>) {
      values.SetOutput(i, first[i]);
      values.SetOutput(i, second[i]);
    } else if (first[i] == second[i]) {
      values.SetOutput(i, first[i]);
    }
  }
}

NDArrays DriveCond(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const auto& params = attrs.params<CondParams>();
  const Subgraphs& graphs = attrs.subgraphs();
  const Context context = inputs[0].context();
  const bool holds = Holds(*graphs[0], Picked(inputs, params.cond_input_locs), context);
  const NDArrays operands = Picked(inputs, holds ? params.then_input_locs : params.else_input_locs);
  return graphs[holds ? 1 : 2]->Call({.inputs = operands, .context = context});
}

const OperatorFamily kFamily([] {
  Define<CondParams>("_cond", "Runs one of two subgraphs. Build it with contrib.cond.", 3)
      .InferShape(InferCond)
      .InferType(InferCond)
      .Drive(DriveCond);
});

}  // namespace
}  // namespace mxnet::control_flow
