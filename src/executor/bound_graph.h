// MXNet's executor: a graph together with the arrays that it reads and writes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "executor/cached_graph.h"
#include "executor/graph/symbol.h"
#include "executor/watched_graph.h"
#include "imperative/tape.h"

namespace mxnet {

// Where a graph runs.
struct Devices {
  Context context;
  std::map<std::string, Context> groups = {};  // By __ctx_group__.
};

struct EdgeContexts {
  std::vector<Context> inputs;
  std::vector<Context> outputs;
};

EdgeContexts PlaceEdges(const Symbol& symbol, const Devices& devices);

// Each list is in the symbol's order.
struct BoundArrays {
  NDArrays args;
  NDArrays grads;  // For each argument. A null one is not computed, whatever its request.
  std::vector<GradReq> grad_reqs;
  NDArrays aux_states;
};

// For one thread at a time. Whatever that thread's mode is, a run leaves nothing on its tape.
class BoundGraph {
 public:
  // Binds a copy of the symbol, which later changes to the original do not reach.
  BoundGraph(const Symbol& symbol, Devices devices, BoundArrays arrays);
  BoundGraph(BoundGraph&&) = default;

  // The same graph on other arrays. The two share their plans, but not a watcher.
  BoundGraph Rebound(Devices devices, BoundArrays arrays) const;

  void Forward(bool is_train);
  // Differentiates the last forward pass, in the mode in which it ran. The gradient of an output
  // that is null or left out is ones. A pass outside training may be run again for this.
  void Backward(std::span<const NDArray> head_grads, bool is_train);
  // Frees what the last forward pass kept for a backward pass.
  void DropActivations();

  // Has Forward show each operator's outputs, or its inputs too. The operators then run one at a
  // time, exactly as the symbol has them.
  void Watch(Watcher watcher, bool shows_inputs);
  void StopWatching() { watched_.reset(); }

  const Symbol& symbol() const { return symbol_; }
  const Devices& devices() const { return devices_; }
  const BoundArrays& arrays() const { return arrays_; }
  // Each run overwrites them, but replaces one that varies, which is empty before the first run.
  const NDArrays& outputs() const { return outputs_; }
  // Whether the shape of an output depends on the data.
  bool Varies(size_t output) const { return !fixed_outputs_[output]; }
  size_t num_plans() const { return graph_->num_plans(); }

 private:
  // `graph` is null, or was made from `symbol` with the same groups.
  BoundGraph(Symbol symbol, Devices devices, BoundArrays arrays,
             std::shared_ptr<const CachedGraph> graph);

  void GatherInputs(std::span<const Context> contexts);
  void AllocateOutputs(std::span<const Context> contexts);
  bool IsRepeatable();
  NDArrays CheckedHeadGradients(std::span<const NDArray> given) const;

  Symbol symbol_;
  Devices devices_;
  BoundArrays arrays_;
  std::shared_ptr<const CachedGraph> graph_;
  std::shared_ptr<const WatchedGraph> watched_;
  NDArrays inputs_;         // Those that get a gradient are autograd's variables.
  NDArrays fixed_outputs_;  // Null for one that varies.
  NDArrays outputs_;
  std::optional<bool> is_repeatable_;

  // Of the last forward pass.
  NDArrays recorded_;  // Its outputs, with their tape. Empty if there is no pass to differentiate.
  bool was_training_ = false;
  bool is_recording_put_off_ = false;
  // Whether the last pass outside training was followed by a backward pass.
  bool differentiates_inference_ = false;
};

}  // namespace mxnet
