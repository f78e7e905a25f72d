// A graph that cannot be one plan: it has driven operators, spans contexts, or is monitored. It
// runs as a row of stages, each a plan or one operator, and the tape joins their gradients.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "executor/cached_graph.h"

namespace mxnet {

bool IsDriven(const Node* node);

class StagedGraph {
 public:
  StagedGraph(std::span<const Entry> heads, std::span<const Node* const> order,
              const GraphOptions& options);

  NDArrays Call(const GraphCall& call, Context context) const;

 private:
  class Partitioner;

  // Values pass between stages in numbered slots. The first hold the graph's inputs.
  struct Stage {
    std::unique_ptr<const CachedGraph> graph;
    // In place of a graph.
    const Node* node = nullptr;
    OpAttrsPtr op;
    int open_shape = -1;  // Its index among the probes, if only its users know its shape.

    std::optional<Context> context;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    std::vector<size_t> last_reads;
  };

  std::shared_ptr<const std::vector<Shape>> OpenShapes(std::span<const NDArray> inputs) const;
  NDArrays RunNode(const Stage& stage, std::span<const NDArray> inputs, const GraphCall& call,
                   Context context) const;

  std::vector<Stage> stages_;
  std::vector<size_t> results_;
  std::vector<bool> is_mutated_;  // For each slot.
  // The heads, and then operators such as zeros((0, 5)), whose shapes the whole graph decides.
  std::vector<Entry> probes_;
  mutable LruCache<const std::vector<Shape>> open_shapes_;
};

}  // namespace mxnet
