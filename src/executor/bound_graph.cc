#include "executor/bound_graph.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "executor/graph/graph_inference.h"
#include "executor/graph/placement.h"
#include "executor/graph/storage_inference.h"
#include "executor/staged_graph.h"
#include "imperative/autocast.h"
#include "imperative/backward.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"

namespace mxnet {
namespace {

std::string Describe(const NDArray& array) {
  return Text(array.dtype(), " ", array.shape(), " on ", array.context());
}

bool AreAlike(const NDArray& left, const NDArray& right) {
  return left.shape() == right.shape() && left.dtype() == right.dtype();
}

void RequireDistinct(std::span<const std::string> names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    Require(seen.insert(name).second, "cannot bind a symbol that has two variables named '", name,
            "'");
  }
}

void RequireCount(std::string_view what, size_t count, size_t expected) {
  Require(count == expected, "got ", count, " ", what, "; expected ", expected);
}

}  // namespace

EdgeContexts PlaceEdges(const Symbol& symbol, const Devices& devices) {
  const std::vector<const Node*> order = TopologicalOrder(symbol.outputs());
  const auto names = std::views::keys(devices.groups);
  const Placement placement = PlaceNodes(order, {names.begin(), names.end()});
  const auto context_of = [&](const Node* node) {
    const std::optional<std::string>& group = placement.at(node);
    return group ? devices.groups.at(*group) : devices.context;
  };
  EdgeContexts contexts;
  for (const Node* node : order) {
    if (node->is_variable()) contexts.inputs.push_back(context_of(node));
  }
  for (const Entry& head : symbol.outputs()) {
    contexts.outputs.push_back(context_of(head.node.get()));
  }
  return contexts;
}

BoundGraph::BoundGraph(const Symbol& symbol, Devices devices, BoundArrays arrays)
    : BoundGraph(symbol.Compose(), std::move(devices), std::move(arrays), nullptr) {}

BoundGraph::BoundGraph(Symbol symbol, Devices devices, BoundArrays arrays,
                       std::shared_ptr<const CachedGraph> graph)
    : symbol_(std::move(symbol)),
      devices_(std::move(devices)),
      // Detached, so that the caller's arrays do not become variables, nor keep their tapes alive.
      arrays_{Detached(arrays.args), Detached(arrays.grads), std::move(arrays.grad_reqs),
              Detached(arrays.aux_states)},
      graph_(std::move(graph)) {
  const EdgeContexts contexts = PlaceEdges(symbol_, devices_);
  GatherInputs(contexts.inputs);
  AllocateOutputs(contexts.outputs);
  if (!graph_) {
    graph_ = std::make_shared<const CachedGraph>(symbol_.outputs(),
                                                 GraphOptions{.groups = devices_.groups});
  }
}

BoundGraph BoundGraph::Rebound(Devices devices, BoundArrays arrays) const {
  const bool has_same_stages = devices.groups == devices_.groups;
  return {symbol_, std::move(devices), std::move(arrays), has_same_stages ? graph_ : nullptr};
}

void BoundGraph::GatherInputs(std::span<const Context> contexts) {
  const std::vector<std::string> names = symbol_.ListInputs();
  const std::vector<bool> is_aux = symbol_.AuxiliaryMask();
  const size_t num_args = std::ranges::count(is_aux, false);
  RequireDistinct(names);
  RequireCount("arguments", arrays_.args.size(), num_args);
  RequireCount("gradient arrays", arrays_.grads.size(), num_args);
  RequireCount("gradient requests", arrays_.grad_reqs.size(), num_args);
  RequireCount("auxiliary states", arrays_.aux_states.size(), names.size() - num_args);

  for (size_t i = 0, next_arg = 0; i < names.size(); ++i) {
    NDArray& input =
        inputs_.emplace_back(is_aux[i] ? arrays_.aux_states[i - next_arg] : arrays_.args[next_arg]);
    Require(input.context() == contexts[i], names[i], " is on ", input.context(), "; expected ",
            contexts[i]);
    if (is_aux[i]) continue;
    const NDArray& grad = arrays_.grads[next_arg];
    const GradReq req = arrays_.grad_reqs[next_arg++];
    if (!grad || req == GradReq::kNull) continue;
    if (!AreAlike(grad, input) || grad.context() != input.context()) {
      Fail("the gradient array of ", names[i], " is ", Describe(grad), "; expected ",
           Describe(input));
    }
    MarkVariable(input, grad, req);
  }
}

void BoundGraph::AllocateOutputs(std::span<const Context> contexts) {
  const std::vector<Entry>& heads = symbol_.outputs();
  std::vector<Shape> shapes;
  std::vector<DType> dtypes;
  for (const NDArray& input : inputs_) {
    shapes.push_back(input.shape());
    dtypes.push_back(input.dtype());
  }
  shapes = InferShapes(heads, shapes).outputs;
  dtypes = InferTypes(heads, dtypes).outputs;
  const auto open = std::ranges::find_if_not(shapes, &Shape::known);
  if (open != shapes.end() && std::ranges::none_of(TopologicalOrder(heads), IsDriven)) {
    Fail("the shape of ", symbol_.ListOutputs()[open - shapes.begin()],
         " does not follow from the arguments");
  }
  const std::vector<StorageType> stypes = InferOutputStorage(heads, SpecsOf(inputs_));
  for (size_t i = 0; i < heads.size(); ++i) {
    const bool is_fixed = shapes[i].known();
    outputs_.push_back(is_fixed ? Filled({shapes[i], dtypes[i], stypes[i]}, contexts[i], 0)
                                : NDArray({Shape{0}, DType::kFloat32}, devices_.context));
    fixed_outputs_.push_back(is_fixed ? outputs_.back() : NDArray());
  }
}

bool BoundGraph::IsRepeatable() {
  if (watched_) return false;
  if (!is_repeatable_) is_repeatable_ = graph_->IsRepeatable(inputs_, devices_.context);
  return *is_repeatable_;
}

void BoundGraph::DropActivations() {
  // Emptied first: freeing a user's operator may run code that reaches this graph.
  const NDArrays dropped = std::exchange(recorded_, {});
}

void BoundGraph::Forward(bool is_train) {
  DropActivations();  // Frees the last run's memory for this one.
  // Recording keeps values that inference would fuse away. So it waits for a backward pass, unless
  // the last inference was followed by one, or a second run might have other dtypes.
  const Casts casts = {CastsOf(ThreadMode())};
  const bool puts_off =
      !is_train && !differentiates_inference_ && casts.policy == nullptr && IsRepeatable();
  const ModeScope mode({.is_recording = !puts_off, .is_training = is_train, .casts = casts});
  const std::shared_ptr<const WatchedGraph> watched = watched_;
  const GraphCall call = {inputs_, fixed_outputs_, devices_.context};
  NDArrays results = watched ? watched->Call(call) : graph_->Call(call);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (Varies(i)) outputs_[i] = results[i].Detached();
  }
  std::swap(recorded_, results);
  was_training_ = is_train;
  is_recording_put_off_ = puts_off;
  if (!is_train) differentiates_inference_ = false;
}

NDArrays BoundGraph::CheckedHeadGradients(std::span<const NDArray> given) const {
  Require(given.size() <= outputs_.size(), "got ", given.size(), " gradients for ", outputs_.size(),
          " outputs");
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] && !AreAlike(given[i], outputs_[i])) {
      Fail("the gradient of output ", i, " is ", Describe(given[i]), "; expected ",
           Describe(outputs_[i]));
    }
  }
  NDArrays grads(given.begin(), given.end());
  grads.resize(outputs_.size());
  return grads;
}

void BoundGraph::Backward(std::span<const NDArray> head_grads, bool is_train) {
  Require(!recorded_.empty(), "backward needs a forward pass before it");
  Require(is_train || !was_training_,
          "backward(is_train=False) needs a forward pass with is_train=False");
  const NDArrays grads = CheckedHeadGradients(head_grads);
  if (std::ranges::none_of(inputs_, IsTracked)) return;
  if (is_recording_put_off_) {
    const ModeScope mode({.is_recording = true});
    recorded_ = graph_->Call({.inputs = inputs_, .context = devices_.context});
    is_recording_put_off_ = false;
  }
  if (!was_training_) differentiates_inference_ = true;
  const NDArrays heads = recorded_;  // A user's operator may run this graph again meanwhile.
  mxnet::Backward(heads, grads, {.retain_graph = true, .is_train = was_training_});
}

void BoundGraph::Watch(Watcher watcher, bool shows_inputs) {
  watched_ = std::make_shared<const WatchedGraph>(symbol_.outputs(), devices_.groups,
                                                  std::move(watcher), shows_inputs);
}

}  // namespace mxnet
