// The one executor: a graph, and the plans that it has been compiled to. Safe across threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "executor/graph/graph.h"
#include "executor/graph/graph_inference.h"
#include "ndarray/ndarray.h"

namespace mxnet {

struct Plan;
class StagedGraph;

// One value that a monitored graph shows.
struct Sighting {
  enum class Role : uint8_t { kVariable, kInput, kOutput, kHiddenOutput };

  std::string name;
  std::string_view op;
  Role role;
  NDArray array;
};

using Monitor = std::function<void(const Sighting&)>;

struct GraphOptions {
  // By __ctx_group__. A node in none of these groups runs where its first input is.
  std::map<std::string, Context> groups = {};
  // Operators then run one at a time, and any monitor given to a call sees their operands.
  bool is_monitored = false;
};

struct GraphCall {
  std::span<const NDArray> inputs;    // In the order of the variables, auxiliary states among them.
  std::span<const NDArray> out = {};  // Empty, or for each output null or where it goes.
  std::optional<Context> context = {};  // By default that of the first input, or else cpu(0).
  const Monitor* monitor = nullptr;
};

class CachedGraph {
 public:
  explicit CachedGraph(std::vector<Entry> heads, const GraphOptions& options = {});
  CachedGraph(const CachedGraph&) = delete;
  CachedGraph& operator=(const CachedGraph&) = delete;
  ~CachedGraph();

  // As one operator: in the thread's mode, and recorded if the thread is recording.
  NDArrays Call(const GraphCall& call) const;

  // Whether calling it outside training only computes outputs from inputs, so that a second call
  // would give the same and go unnoticed.
  bool IsRepeatable(std::span<const NDArray> inputs, Context context) const;

  // As InferShapes and InferTypes, but remembered. Inference asks each node more than once, which
  // would otherwise take time exponential in the nesting of subgraphs.
  Inferred<Shape> Infer(std::span<const Shape> inputs) const;
  Inferred<DType> Infer(std::span<const DType> inputs) const;

  const std::vector<Entry>& heads() const { return heads_; }
  size_t num_inputs() const { return num_inputs_; }
  int nesting() const { return nesting_; }  // Of its subgraphs: 0 if it has none.
  size_t num_plans() const { return plans_.size(); }

 private:
  std::shared_ptr<const Plan> PlanFor(std::span<const NDArray> inputs, Context context,
                                      bool is_train, bool records) const;
  NDArrays CallPlan(const GraphCall& call, Context context) const;

  std::vector<Entry> heads_;
  std::vector<const Node*> order_;
  size_t num_inputs_;
  int nesting_ = 0;
  std::unique_ptr<const StagedGraph> stages_;  // Null if the graph is planned as a whole.
  mutable LruCache<const Plan> plans_;
  mutable LruCache<const Inferred<Shape>> shapes_;
  mutable LruCache<const Inferred<DType>> types_;
};

}  // namespace mxnet
