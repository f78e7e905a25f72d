// The memory that calling a graph takes on the CPU, worked out from its plan without running it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "executor/graph/graph.h"

namespace mxnet {

// In bytes, apart from the inputs and their gradients.
struct Footprint {
  using Sizes = std::vector<int64_t>;

  int64_t saved = 0;   // From the forward phase for the backward one.
  int64_t packed = 0;  // Weights that are kept in the kernels' layouts between calls.
  Sizes outputs = {};
  // For each step of a phase, the blocks that are in use only meanwhile: the arena, and scratch.
  std::vector<Sizes> forward = {};
  std::vector<Sizes> backward = {};
};

// Throws if the graph is not planned as a whole, or lacks a gradient that is needed.
Footprint FootprintOf(std::span<const Entry> heads, std::span<const ArraySpec> inputs,
                      std::span<const bool> needs_grad, bool is_train);

}  // namespace mxnet
