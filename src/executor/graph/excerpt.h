// Copying part of a graph out as a graph of its own.
#pragma once

#include <span>
#include <vector>

#include "base/function_ref.h"
#include "executor/graph/graph.h"

namespace mxnet {

struct Excerpt {
  std::vector<Entry> heads;
  // For each variable of the excerpt, in order, the output in the original that it stands for.
  std::vector<Entry> sources;
};

// Copies the operators that `heads` reach without leaving those that are `is_inside`.
Excerpt MakeExcerpt(std::span<const Entry> heads, FunctionRef<bool(const Node&)> is_inside);

}  // namespace mxnet
