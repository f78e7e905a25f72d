#include "executor/cached_graph.h"

#include <algorithm>

#include "base/settings.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"

namespace mxnet {
namespace {

class RecordedGraph final : public TapeFunction {
 public:
  explicit RecordedGraph(Frame frame) : frame_(std::move(frame)) {}

  NDArrays Backward(const BackwardRequest& request) override {
    return ThreadMode().is_recording
               ? frame_.BackwardOnTape(request.output_grads, request.node->inputs)
               : frame_.Backward(request.output_grads, request.destinations);
  }

 private:
  Frame frame_;
};

}  // namespace

CachedGraph::CachedGraph(std::vector<Entry> heads)
    : heads_(std::move(heads)),
      order_(TopologicalOrder(heads_)),
      num_inputs_(std::ranges::count_if(order_, &Node::is_variable)) {}

NDArrays CachedGraph::Call(std::span<const NDArray> inputs, Context fallback) const {
  const bool records = ShouldRecord(inputs);
  SmallVector<bool, 64> needs_grad;
  for (const NDArray& input : inputs) needs_grad.push_back(records && IsTracked(input));
  NDArrays outputs(heads_.size());
  Frame frame = Forward(inputs, needs_grad, ThreadMode().is_training, outputs, fallback);
  if (records) Record(std::make_unique<RecordedGraph>(std::move(frame)), inputs, outputs);
  return outputs;
}

Frame CachedGraph::Forward(std::span<const NDArray> inputs, std::span<const bool> needs_grad,
                           bool is_train, std::span<NDArray> outputs, Context fallback) const {
  Require(inputs.size() == num_inputs_ && needs_grad.size() == num_inputs_, "the graph got ",
          inputs.size(), " inputs; expected ", num_inputs_);
  Require(outputs.size() == heads_.size(), "the graph got ", outputs.size(), " outputs; expected ",
          heads_.size());
  Context context = fallback;
  if (!outputs.empty() && outputs[0]) context = outputs[0].context();
  if (!inputs.empty()) context = inputs[0].context();
  RequireReachable(inputs, context);

  CacheKey key;
  key << SettingsVersion() << is_train << context.processor();
  for (size_t i = 0; i < inputs.size(); ++i) {
    key << inputs[i].shape() << inputs[i].dtype() << inputs[i].stype() << needs_grad[i];
  }
  auto plan = plans_.GetOrMake(key, GetSetting(Setting::kPlanCacheSize), [&] {
    return std::make_shared<const Plan>(
        PlanRequest{heads_, order_, SpecsOf(inputs), needs_grad, is_train, context});
  });
  return {std::move(plan), context, inputs, outputs};
}

}  // namespace mxnet
