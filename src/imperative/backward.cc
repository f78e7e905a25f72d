#include "imperative/backward.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "imperative/residence.h"
#include "imperative/tape.h"
#include "imperative/tape_region.h"

namespace mxnet {
namespace {

using Kind = TapeNode::Kind;

// Writes or adds `grad`, or zeros if it is null, to `buffer`, which may already be the same array.
void StoreGradient(const NDArray& grad, const NDArray& buffer, bool accumulates) {
  const ModeScope unrecorded({});
  if (accumulates) {
    if (grad) AddInto(grad, buffer);
  } else if (!grad) {
    CopyInto(Filled(buffer.spec(), buffer.context(), 0), buffer);
  } else if (!grad.IsSameMemory(buffer)) {
    CopyInto(grad, buffer);
  }
}

// Enters each region before the first of its nodes that needs it, and leaves after the last.
class RegionTour {
 public:
  void Expect(TapeRegion* region) {
    for (; region != nullptr; region = region->outer()) ++stays_[region].nodes_left;
  }

  void Enter(TapeRegion* region, std::span<const NDArray> grads) {
    if (region == nullptr || stays_.at(region).entered) return;
    Enter(region->outer(), grads);
    region->Enter(grads);
    stays_.at(region).entered = region->shared_from_this();
  }

  void Finish(TapeRegion* region) {
    for (; region != nullptr; region = region->outer()) {
      if (Stay& stay = stays_.at(region); --stay.nodes_left == 0) Leave(stay);
    }
  }

  void Abandon() {
    for (auto& [region, stay] : stays_) Leave(stay);
  }

 private:
  struct Stay {
    int nodes_left = 0;
    std::shared_ptr<TapeRegion> entered;
  };

  static void Leave(Stay& stay) {
    if (const auto region = std::exchange(stay.entered, nullptr)) region->Leave();
  }

  std::unordered_map<TapeRegion*, Stay> stays_;
};

class BackwardPass {
 public:
  // With no `sources`, the pass serves the variables.
  BackwardPass(std::span<const NDArray> sources, const BackwardOptions& options)
      : sources_(sources), options_(options), results_(sources.size()) {
    for (size_t i = 0; i < sources.size(); ++i) {
      Require(IsTracked(sources[i]), "cannot differentiate with respect to variable ", i,
              ", which autograd is not tracking; call attach_grad() on it before recording");
      source_indices_.emplace(sources[i].tape().node.get(), i);
    }
  }

  NDArrays Run(std::span<const NDArray> heads, std::span<const NDArray> head_grads) {
    Check(heads, head_grads);
    for (const NDArray& head : heads) {
      if (IsTracked(head)) Explore(head.tape().node);
    }
    Require(!sources_.empty() || std::ranges::any_of(order_, ReceivesGradient, &Visit::node),
            "backward: the heads depend on no variable that wants a gradient");

    const ModeScope mode({options_.create_graph, options_.is_train});
    for (size_t i = 0; i < heads.size(); ++i) {
      if (!IsTracked(heads[i])) continue;
      const bool is_given = !head_grads.empty() && head_grads[i];
      Contribute(heads[i].tape(), is_given ? AsGradientOf(heads[i], head_grads[i])
                                           : Filled(heads[i].spec(), heads[i].context(), 1));
    }
    for (const Visit* visit : order_) {
      regions_.Expect(visit->node->region.get());
      if (FeedsSink(*visit->node)) visit->node->sink->Expect();
    }
    try {
      for (; !order_.empty(); order_.pop_back()) Process(*order_.back());
    } catch (...) {
      regions_.Abandon();
      throw;
    }
    return std::move(results_);
  }

 private:
  struct Visit {
    std::shared_ptr<TapeNode> node;
    bool is_wanted = false;  // Whether its gradient leads to anything that was asked for.
    int uses = 0;  // With a sink, those still to come; it has its gradient once that is 0.
    NDArrays grads;
  };

  static bool ReceivesGradient(const std::shared_ptr<TapeNode>& node) {
    return node->grad_req != GradReq::kNull;
  }

  static void Check(std::span<const NDArray> heads, std::span<const NDArray> head_grads) {
    Require(head_grads.empty() || head_grads.size() == heads.size(), "backward: got ",
            head_grads.size(), " head gradients for ", heads.size(), " heads");
    for (size_t i = 0; i < head_grads.size(); ++i) {
      if (!head_grads[i]) continue;
      Require(head_grads[i].size() == heads[i].size(), "backward: the gradient of head ", i,
              " has shape ", head_grads[i].shape(), "; expected ", heads[i].shape());
    }
    for (const NDArray& head : heads) {
      if (head.tape().node) RequireUnreleased(*head.tape().node);
    }
    Require(std::ranges::any_of(heads, IsTracked),
            "backward: the array is not on the tape; compute it inside autograd.record(), from an "
            "array that has attach_grad()");
  }

  static void RequireUnreleased(const TapeNode& node) {
    Require(node.kind != Kind::kReleased,
            "backward: an earlier backward pass freed this part of the tape; give that pass "
            "retain_graph=True");
  }

  static NDArray AsGradientOf(const NDArray& value, NDArray grad) {
    if (grad.shape() != value.shape()) grad = ViewOf(grad, value.shape());
    if (grad.dtype() == value.dtype()) return grad;
    return CopyInto(grad, NDArray(value.spec().As(grad.stype()), value.context()));
  }

  // Appends to order_ whatever `head` depends on, each node after its inputs.
  void Explore(const std::shared_ptr<TapeNode>& head) {
    std::vector<std::pair<Visit*, size_t>> path;
    const auto enter = [&](const std::shared_ptr<TapeNode>& node) {
      Visit& visit = visits_[node.get()];
      if (visit.uses++ > 0) return;
      RequireUnreleased(*node);
      visit.node = node;
      path.emplace_back(&visit, 0);
    };
    enter(head);
    while (!path.empty()) {
      Visit& visit = *path.back().first;
      const size_t next = path.back().second++;
      if (next == visit.node->inputs.size()) {
        visit.is_wanted = IsAskedFor(visit) || PassesGradientOn(*visit.node);
        order_.push_back(&visit);
        path.pop_back();
      } else if (const auto& input = visit.node->inputs[next].node) {
        enter(input);
      }
    }
  }

  bool IsAskedFor(const Visit& visit) const {
    return sources_.empty() ? ReceivesGradient(visit.node)
                            : source_indices_.contains(visit.node.get());
  }

  bool IsWanted(const TapeEntry& entry) const {
    return entry.node && visits_.at(entry.node.get()).is_wanted;
  }

  bool PassesGradientOn(const TapeNode& node) const {
    return node.kind == Kind::kCall &&
           std::ranges::any_of(node.inputs, [&](const TapeEntry& in) { return IsWanted(in); });
  }

  void Contribute(const TapeEntry& entry, NDArray grad) {
    Visit& visit = visits_.at(entry.node.get());
    const Context context = entry.node->contexts[entry.index];
    if (grad.context() != context) grad = CopyOf(grad, context);
    visit.grads.resize(entry.node->outputs.size());
    NDArray& total = visit.grads[entry.index];
    total = total ? Sum(total, grad) : std::move(grad);
  }

  // A variable's buffer, if one contribution is all that it will hold.
  NDArray DestinationOf(const TapeEntry& entry) const {
    const bool is_direct = sources_.empty() && !options_.create_graph && entry.node &&
                           entry.node->grad_req == GradReq::kWrite &&
                           visits_.at(entry.node.get()).uses == 1;
    return is_direct ? entry.node->grad : NDArray();
  }

  bool FeedsSink(const TapeNode& node) const {
    return node.sink && sources_.empty() && node.grad_req != GradReq::kNull;
  }

  void FeedSink(Visit& visit) {
    const ModeScope unrecorded({});
    const NDArrays grads = std::exchange(visit.grads, {});
    const NDArray grad = grads.empty() ? NDArray() : grads[0].Detached();
    visit.uses = 0;
    visit.node->has_fresh_grad = true;
    if (NDArray awaited = visit.node->sink->Receive(grad)) awaited_ = std::move(awaited);
  }

  // A variable's own turn may come only after all the layers before it.
  void FeedFinishedSinks(const TapeNode& user) {
    for (const TapeEntry& input : user.inputs) {
      if (!input.node || !FeedsSink(*input.node)) continue;
      if (Visit& visit = visits_.at(input.node.get()); --visit.uses == 0) FeedSink(visit);
    }
  }

  void Process(Visit& visit) {
    TapeNode& node = *visit.node;
    if (FeedsSink(node)) {
      if (visit.uses > 0) FeedSink(visit);
      return;
    }
    const NDArrays grads = std::move(visit.grads);
    if (sources_.empty() && ReceivesGradient(visit.node)) {
      StoreGradient(grads.empty() ? NDArray() : grads[0], node.grad,
                    node.grad_req == GradReq::kAdd);
      node.has_fresh_grad = true;
    }
    for (auto [source, end] = source_indices_.equal_range(&node); source != end; ++source) {
      const int index = sources_[source->second].tape().index;
      const bool arrived = !grads.empty() && grads[index];
      results_[source->second] =
          arrived ? grads[index] : Filled(node.outputs[index], node.contexts[index], 0);
    }
    if (!grads.empty() && PassesGradientOn(node)) Differentiate(visit.node, grads);
    FeedFinishedSinks(node);
    regions_.Finish(node.region.get());
    if (node.kind != Kind::kVariable && !options_.retain_graph && !options_.create_graph) {
      node.Release();
    }
  }

  void Differentiate(const std::shared_ptr<TapeNode>& node, const NDArrays& output_grads) {
    if (awaited_) HoldBack(output_grads, NDArrays{std::exchange(awaited_, {})});
    regions_.Enter(node->region.get(), output_grads);
    // What is recorded for a higher order needs all that this node does.
    std::optional<TapeRegion::Scope> in_region;
    if (options_.create_graph && node->region) in_region.emplace(node->region.get());

    SmallVector<bool, 8> needs;
    NDArrays destinations;
    for (const TapeEntry& input : node->inputs) {
      needs.push_back(IsWanted(input));
      destinations.push_back(DestinationOf(input));
    }
    NDArrays input_grads = node->function->Backward({node, output_grads, needs, destinations});
    for (size_t i = 0; i < needs.size(); ++i) {
      if (needs[i] && input_grads[i]) Contribute(node->inputs[i], std::move(input_grads[i]));
    }
  }

  std::span<const NDArray> sources_;
  BackwardOptions options_;
  std::unordered_multimap<const TapeNode*, size_t> source_indices_;
  std::unordered_map<const TapeNode*, Visit> visits_;
  std::vector<Visit*> order_;
  NDArrays results_;
  RegionTour regions_;
  NDArray awaited_;  // What a sink last asked the pass to wait for.
};

}  // namespace

void Backward(std::span<const NDArray> heads, std::span<const NDArray> head_grads,
              const BackwardOptions& options) {
  BackwardPass({}, options).Run(heads, head_grads);
}

NDArrays Gradients(std::span<const NDArray> heads, std::span<const NDArray> head_grads,
                   std::span<const NDArray> sources, const BackwardOptions& options) {
  if (sources.empty()) return {};
  return BackwardPass(sources, options).Run(heads, head_grads);
}

}  // namespace mxnet
