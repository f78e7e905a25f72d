#include "executor/cached_graph.h"

#include <algorithm>

#include "base/settings.h"
#include "base/stack_room.h"
#include "executor/plan/frame.h"
#include "executor/staged_graph.h"
#include "imperative/autocast.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"

namespace mxnet {
namespace {

constexpr size_t kRememberedInferences = 32;

class RecordedGraph final : public TapeFunction {
 public:
  explicit RecordedGraph(Frame frame) : frame_(std::move(frame)) {}

  NDArrays Backward(const BackwardRequest& request) override { return frame_.Backward(request); }

 private:
  Frame frame_;
};

bool IsUnscalable(const Node* node) {
  return !node->is_variable() && node->op->op().defeats_loss_scaling;
}

// In mixed precision, a result may not have the dtype of the array that was made for it.
NDArrays CopiedInto(NDArrays results, std::span<const NDArray> out) {
  for (size_t i = 0; i < out.size(); ++i) {
    if (out[i]) results[i] = CopyInto(results[i], out[i].Detached());
  }
  return results;
}

}  // namespace

CachedGraph::CachedGraph(std::vector<Entry> heads, const GraphOptions& options)
    : heads_(std::move(heads)),
      order_(TopologicalOrder(heads_)),
      num_inputs_(std::ranges::count_if(order_, &Node::is_variable)) {
  for (const Node* node : order_) {
    if (node->is_variable()) continue;
    for (const auto& subgraph : node->op->subgraphs()) {
      nesting_ = std::max(nesting_, subgraph->nesting_ + 1);
    }
  }
  if (options.is_monitored || !options.groups.empty() || std::ranges::any_of(order_, IsDriven)) {
    stages_ = std::make_unique<const StagedGraph>(heads_, order_, options);
  }
}

CachedGraph::~CachedGraph() = default;

NDArrays CachedGraph::Call(const GraphCall& call) const {
  Require(call.inputs.size() == num_inputs_, "the graph got ", call.inputs.size(),
          " inputs; expected ", num_inputs_);
  Require(call.out.empty() || call.out.size() == heads_.size(), "out has ", call.out.size(),
          " arrays; expected ", heads_.size());
  const Context context =
      call.context.value_or(call.inputs.empty() ? Context() : call.inputs[0].context());
  if (nesting_ > 1) RequireStackRoom();
  return stages_ ? stages_->Call(call, context) : CallPlan(call, context);
}

bool CachedGraph::IsRepeatable(std::span<const NDArray> inputs, Context context) const {
  Require(inputs.size() == num_inputs_, "the graph got ", inputs.size(), " inputs; expected ",
          num_inputs_);
  if (stages_) return false;
  const auto plan = PlanFor(inputs, context, false, false);
  return plan->forward.num_random_streams == 0 &&
         std::ranges::none_of(plan->forward.mutates, std::identity());
}

Inferred<Shape> CachedGraph::Infer(std::span<const Shape> inputs) const {
  if (nesting_ > 1) RequireStackRoom();
  CacheKey key;
  for (const Shape& shape : inputs) key << shape.has_rank() << shape;
  return *shapes_.GetOrMake(key, kRememberedInferences, [&] {
    return std::make_shared<const Inferred<Shape>>(InferShapes(heads_, inputs));
  });
}

Inferred<DType> CachedGraph::Infer(std::span<const DType> inputs) const {
  if (nesting_ > 1) RequireStackRoom();
  CacheKey key;
  for (const DType dtype : inputs) key << dtype;
  return *types_.GetOrMake(key, kRememberedInferences, [&] {
    return std::make_shared<const Inferred<DType>>(InferTypes(heads_, inputs));
  });
}

std::shared_ptr<const Plan> CachedGraph::PlanFor(std::span<const NDArray> inputs, Context context,
                                                 bool is_train, bool records) const {
  SmallVector<bool, 64> needs_grad;
  const CastPolicy* const casts = CastsOf(ThreadMode());
  CacheKey key;
  key << reinterpret_cast<uintptr_t>(casts) << SettingsVersion() << is_train << context.processor();
  if (context.type == DeviceType::kGpu) key << context.id;  // A plan may keep memory there.
  for (const NDArray& input : inputs) {
    needs_grad.push_back(records && IsTracked(input));
    key << input.shape() << input.dtype() << input.stype() << needs_grad.back();
  }
  return plans_.GetOrMake(key, GetSetting(Setting::kPlanCacheSize), [&] {
    return std::make_shared<const Plan>(
        PlanRequest{heads_, order_, SpecsOf(inputs), needs_grad, is_train, context, casts});
  });
}

NDArrays CachedGraph::CallPlan(const GraphCall& call, Context context) const {
  RequireReachable(call.inputs, context);
  const bool records = ShouldRecord(call.inputs);
  if (CastsOf(ThreadMode()) != nullptr) {
    if (!call.out.empty()) return CopiedInto(CallPlan({call.inputs}, context), call.out);
    if (records && std::ranges::any_of(order_, IsUnscalable)) ++UnscalableCalls();
  }
  auto plan = PlanFor(call.inputs, context, ThreadMode().is_training, records);
  NDArrays outputs = Detached(call.out);
  outputs.resize(heads_.size());
  Frame frame(std::move(plan), context, call.inputs, outputs);
  if (!records) return outputs;
  frame.KeepOnlySaved(call.inputs);
  Record(std::make_unique<RecordedGraph>(std::move(frame)), call.inputs, outputs);
  return outputs;
}

}  // namespace mxnet
