// What the control-flow operators share. Each is driven: it calls its subgraphs as often as the
// data asks, and the tape gives it a gradient of any order.
#pragma once

#include <span>
#include <vector>

#include "executor/cached_graph.h"
#include "executor/graph/graph_inference.h"
#include "operator/inference.h"
#include "operator/registry.h"

namespace mxnet::control_flow {

// Declares inputs and outputs whose counts are in `num_args`, which also counts the subgraphs, and
// in `num_outputs`. `Params::CheckWiring(attrs)` must refuse whatever does not fit the subgraphs.
template <class Params>
OpDefinition Define(std::string_view name, std::string_view doc, int num_subgraphs) {
  const FCount num_inputs = [](const OpAttrs& attrs) {
    const auto& params = attrs.params<Params>();
    Require(params.num_args > std::ssize(attrs.subgraphs()) && params.num_args < INT32_MAX,
            "num_args is ", params.num_args, "; expected the count of subgraphs and inputs");
    params.CheckWiring(attrs.subgraphs(), params.num_args - std::ssize(attrs.subgraphs()));
    return static_cast<int>(params.num_args - std::ssize(attrs.subgraphs()));
  };
  const FCount num_outputs = [](const OpAttrs& attrs) {
    return static_cast<int>(attrs.params<Params>().num_outputs);
  };
  const FName output_name = [](const OpAttrs& attrs, int index) {
    return attrs.num_outputs() == 1 ? Text("output") : Text("output", index);
  };
  return Register<Params>(name, doc)
      .Inputs({}, num_inputs)
      .VariadicInputs({"data", "Whatever the subgraphs read."})
      .Outputs({"output"}, nullptr, num_outputs)
      .Names([](const OpAttrs& /*attrs*/, int index) { return Text("arg", index); }, output_name)
      .TakesSubgraphs(num_subgraphs)
      .MixedPrecision(Precision::kSingle);
}

// `locations` must pick one of `num_choices` for each input of a graph with `num_outputs` outputs.
void CheckSubgraph(const CachedGraph& graph, std::string_view name, const Dims& locations,
                   int64_t num_choices, int64_t num_outputs);

template <class Item>
SmallVector<Item, 3> Picked(std::span<const Item> items, const Dims& locations) {
  SmallVector<Item, 3> picked;
  for (const int64_t location : locations) picked.push_back(items[location]);
  return picked;
}

// Infers a subgraph that reads the operator's inputs at `locations`, and returns its outputs.
template <class Value>
std::vector<Value> InferThrough(Inference<Value>& values, const CachedGraph& graph,
                                const Dims& locations) {
  std::vector<Value> inputs;
  for (const int64_t location : locations) inputs.push_back(values.input(location));
  Inferred<Value> inferred = graph.Infer(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) values.SetInput(locations[i], inferred.inputs[i]);
  return std::move(inferred.outputs);
}

// Runs a subgraph with one output of one element, and waits to see if that is nonzero.
bool Holds(const CachedGraph& condition, std::span<const NDArray> inputs, Context context);

// `shape` with a first axis of `count`. A dtype is the same either way.
Shape Stacked(const Shape& shape, int64_t count);
inline DType Stacked(DType dtype, int64_t /*count*/) { return dtype; }

// A loop's outputs: each of `steps` stacked and padded with zeros to `length`, then the states.
NDArrays LoopOutputs(const OpAttrs& attrs, std::span<const NDArray> inputs,
                     std::span<const NDArrays> steps, int64_t length,
                     std::span<const NDArray> states);

}  // namespace mxnet::control_flow
