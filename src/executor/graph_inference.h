// Inferring shapes and dtypes across a whole graph, forwards and backwards.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "executor/graph.h"

namespace mxnet {

// For each node, a spec for each of its outputs.
using GraphSpecs = std::unordered_map<const Node*, std::vector<ArraySpec>>;

// The spec of every output of every node in `order`, which TopologicalOrder gave. `inputs` has the
// full spec of each variable, in order, and overrides any hints in the variables' attributes.
// Throws, naming the node, if the specs conflict or a shape stays unknown.
GraphSpecs InferGraphSpecs(std::span<const Node* const> order, std::span<const ArraySpec> inputs);

}  // namespace mxnet
