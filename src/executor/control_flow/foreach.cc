#include <algorithm>

#include "executor/control_flow/subgraph.h"
#include "imperative/invoke.h"

namespace mxnet::control_flow {
namespace {

// The operator's inputs are the data, then the states, then the rest.
struct ForeachParams {
  int64_t num_args;
  int64_t num_outputs;
  int64_t num_out_data;
  Dims in_state_locs;
  Dims in_data_locs;
  Dims remain_locs;

  static void Declare(Fields<ForeachParams>& fields) {
    fields.Required("num_args", &ForeachParams::num_args, "The count of subgraphs and inputs.");
    fields.Required("num_outputs", &ForeachParams::num_outputs, "The count of the body's outputs.");
    fields.Required("num_out_data", &ForeachParams::num_out_data,
                    "How many of those are stacked. The rest are the states.");
    fields.Required("in_state_locs", &ForeachParams::in_state_locs,
                    "Where the states are among the body's inputs.");
    fields.Required("in_data_locs", &ForeachParams::in_data_locs,
                    "Where the slices of the data are among them.");
    fields.Required("remain_locs", &ForeachParams::remain_locs, "Where the other inputs are.");
  }

  // For each of the operator's inputs, which input of the body it feeds.
  Dims Locations() const {
    Dims all = in_data_locs;
    for (const int64_t location : in_state_locs) all.push_back(location);
    for (const int64_t location : remain_locs) all.push_back(location);
    return all;
  }

  void CheckWiring(const Subgraphs& graphs, int64_t num_inputs) const {
    Dims all = Locations();
    CheckSubgraph(*graphs[0], "the body", all, num_inputs, num_outputs);
    std::ranges::sort(all);
    Require(std::ssize(all) == num_inputs && std::ranges::adjacent_find(all) == all.end(),
            "the locations ", Locations(), " do not place each of ", num_inputs, " inputs once");
    Require(!in_data_locs.empty(), "there is no data to loop over");
    Require(num_out_data >= 0 && num_out_data == num_outputs - std::ssize(in_state_locs),
            "the body has ", num_outputs, " outputs; expected ", num_out_data, " and ",
            in_state_locs.size(), " states");
  }
};

// As with x[i], a slice of a vector has the shape (1,).
Shape Sliced(const Shape& shape) {
  if (!shape.has_rank()) return shape;
  Require(shape.rank() > 0, "cannot loop over an array with no axes");
  return shape.rank() == 1 ? Dims{1} : Dims(shape.begin() + 1, shape.end());
}

DType Sliced(DType dtype) { return dtype; }

int64_t LengthOf(const Shape& shape, int64_t so_far) {
  if (!shape.has_rank() || shape[0] == kUnknownDim) return so_far;
  Require(so_far == kUnknownDim || so_far == shape[0], "the data have lengths ", so_far, " and ",
          shape[0], "; expected one");
  return shape[0];
}

int64_t LengthOf(DType /*dtype*/, int64_t so_far) { return so_far; }

template <class Value>
void InferForeach(Inference<Value>& values) {
  const auto& params = values.template params<ForeachParams>();
  const Dims locations = params.Locations();
  const int num_data = static_cast<int>(params.in_data_locs.size());
  std::vector<Value> inputs(locations.size());
  int64_t length = kUnknownDim;
  for (int i = 0; i < values.num_inputs(); ++i) {
    inputs[locations[i]] = i < num_data ? Sliced(values.input(i)) : values.input(i);
    if (i < num_data) length = LengthOf(values.input(i), length);
  }
  const Inferred<Value> body = values.attrs.subgraphs()[0]->Infer(inputs);
  for (int i = std::is_same_v<Value, DType> ? 0 : num_data; i < values.num_inputs(); ++i) {
    values.SetInput(i, body.inputs[locations[i]]);
  }
  for (int i = 0; i < values.num_outputs(); ++i) {
    const int state = i - static_cast<int>(params.num_out_data);
    if (state >= 0) values.SetInput(num_data + state, body.outputs[i]);
    values.SetOutput(
        i, state >= 0 ? values.input(num_data + state) : Stacked(body.outputs[i], length));
  }
}

NDArrays DriveForeach(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const auto& params = attrs.params<ForeachParams>();
  const Dims locations = params.Locations();
  NDArrays operands(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) operands[locations[i]] = inputs[i];

  std::vector<NDArrays> slices;
  std::vector<Shape> shapes;
  int64_t length = kUnknownDim;
  for (const NDArray& data : inputs.first(params.in_data_locs.size())) {
    shapes.push_back(Sliced(data.shape()));
    length = LengthOf(data.shape(), length);
    if (length == 0) continue;
    // One split, because the gradient of each separate slice would be as large as all the data.
    slices.push_back(Invoke("SliceChannel", {&data, 1}, {{"num_outputs", length}, {"axis", 0}}));
  }

  std::vector<NDArrays> steps(params.num_out_data);
  for (int64_t step = 0; step < length; ++step) {
    for (size_t i = 0; i < slices.size(); ++i) {
      operands[locations[i]] = ViewOf(slices[i][step], shapes[i]);
    }
    const NDArrays results = attrs.subgraphs()[0]->Call({.inputs = operands});
    for (size_t i = 0; i < steps.size(); ++i) steps[i].push_back(results[i]);
    for (size_t i = 0; i < params.in_state_locs.size(); ++i) {
      operands[params.in_state_locs[i]] = results[steps.size() + i];
    }
  }
  return LoopOutputs(attrs, inputs, steps, length, Picked<NDArray>(operands, params.in_state_locs));
}

const OperatorFamily kFamily([] {
  Define<ForeachParams>(
      "_foreach", "Runs a subgraph on each slice of the data. Build it with contrib.foreach.", 1)
      .InferShape(InferForeach)
      .InferType(InferForeach)
      .Drive(DriveForeach);
});

}  // namespace
}  // namespace mxnet::control_flow
