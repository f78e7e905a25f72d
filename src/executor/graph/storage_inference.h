// The storage types that a graph gives its outputs and gradients, found before any array exists.
#pragma once

#include <span>
#include <vector>

#include "executor/graph/graph.h"

namespace mxnet {

// `inputs` has the full spec of each variable, in order. Whatever follows from a value whose shape
// depends on the data is taken to be dense: an array of any storage type can receive any result.
std::vector<StorageType> InferOutputStorage(std::span<const Entry> heads,
                                            std::span<const ArraySpec> inputs);

// For each variable, when the outputs' gradients are stored as the outputs are. All are dense if
// the graph cannot be differentiated.
std::vector<StorageType> InferGradientStorage(std::span<const Entry> heads,
                                              std::span<const ArraySpec> inputs,
                                              const std::vector<bool>& needs_grad);

}  // namespace mxnet
