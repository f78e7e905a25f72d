// The one executor: a graph, and the plans that it has been compiled to. Safe across threads.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/lru_cache.h"
#include "executor/frame.h"
#include "executor/graph.h"

namespace mxnet {

// Inputs come in the order of the graph's variables, auxiliary states among them. A graph runs in
// the context of its first input; if it has none, in that of its first output, or else `fallback`.
class CachedGraph {
 public:
  explicit CachedGraph(std::vector<Entry> heads);

  // As one operator: in the thread's mode, and recorded if the thread is recording.
  NDArrays Call(std::span<const NDArray> inputs, Context fallback = {}) const;

  // Apart from the tape. Null entries of `outputs` are made.
  Frame Forward(std::span<const NDArray> inputs, std::span<const bool> needs_grad, bool is_train,
                std::span<NDArray> outputs, Context fallback = {}) const;

  size_t num_outputs() const { return heads_.size(); }
  size_t num_plans() const { return plans_.size(); }

 private:
  std::vector<Entry> heads_;
  std::vector<const Node*> order_;
  size_t num_inputs_;
  mutable LruCache<const Plan> plans_;
};

}  // namespace mxnet
