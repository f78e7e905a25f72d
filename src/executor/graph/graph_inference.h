// Inferring shapes and dtypes across a whole graph, forwards and backwards.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "executor/graph/graph.h"

namespace mxnet {

struct CastPolicy;

// For each node, a spec for each of its outputs.
using GraphSpecs = std::unordered_map<const Node*, std::vector<ArraySpec>>;

// The spec of every output of every node in `order`, which TopologicalOrder gave. `inputs` has the
// full spec of each variable, in order, and overrides any hints in the variables' attributes.
// Throws, naming the node, if the specs conflict or a shape stays unknown. With `casts`, each node
// sees its inputs as mixed precision converts them.
GraphSpecs InferGraphSpecs(std::span<const Node* const> order, std::span<const ArraySpec> inputs,
                           const CastPolicy* casts = nullptr);

// What is known of a graph's inputs and outputs. Any of them may be unknown, wholly or in part.
template <class Value>
struct Inferred {
  std::vector<Value> inputs;
  std::vector<Value> outputs;
};

// All that follows from `inputs`, which has a value for each variable, in order. A variable's
// __shape__ or __dtype__ fills in what its value leaves open. Throws, naming the node, on a
// conflict.
Inferred<Shape> InferShapes(std::span<const Entry> heads, std::span<const Shape> inputs);
Inferred<DType> InferTypes(std::span<const Entry> heads, std::span<const DType> inputs);
// The same, but an input that nothing decides is float32.
Inferred<DType> CompleteTypes(std::span<const Entry> heads, std::span<const DType> inputs);

}  // namespace mxnet
