#include "executor/plan/frame.h"

#include <algorithm>

#include "imperative/backward.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "imperative/recorded_op.h"
#include "ndarray/occupied_memory.h"

namespace mxnet {

Frame::Frame(std::shared_ptr<const Plan> plan, Context context, std::span<const NDArray> inputs,
             std::span<NDArray> outputs)
    : plan_(std::move(plan)), arrays_{.context = context} {
  OccupiedMemory taken;
  if (std::ranges::any_of(outputs, &NDArray::operator bool)) taken.Add(inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ArraySpec& spec = plan_->specs[plan_->outputs[i]];
    Require(!outputs[i] || outputs[i].spec().As(spec.stype) == spec, "output ", i, " is ",
            outputs[i].spec(), "; expected ", spec);
    const bool is_usable =
        outputs[i] && outputs[i].stype() == spec.stype && !taken.Overlaps(outputs[i]);
    if (is_usable) taken.Add(outputs[i]);
    arrays_.outputs.push_back(is_usable ? outputs[i].Detached() : NDArray(spec, context));
  }
  if (!plan_->sources.empty()) arrays_.saved_arena = MakeArena(plan_->saved_bytes, context);
  for (const ArraySpec& spec : std::span(plan_->sparse.specs).first(plan_->sparse.num_saved)) {
    arrays_.sparse.emplace_back(spec, context);
  }
  PlanArrays arrays = arrays_;
  arrays.inputs = Detached(inputs);
  PushForward(plan_, std::move(arrays));

  const ModeScope unrecorded({});
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]) outputs[i] = arrays_.outputs[i];
    if (!outputs[i].IsSameMemory(arrays_.outputs[i])) CopyInto(arrays_.outputs[i], outputs[i]);
  }
}

void Frame::KeepOnlySaved(std::span<const NDArray> inputs) {
  NDArrays outputs(arrays_.outputs.size());
  arrays_.inputs.resize(inputs.size());
  for (const int id : plan_->saved) {
    const auto [home, index] = plan_->locations[id];
    if (home == Location::Home::kInput) arrays_.inputs[index] = inputs[index].Detached();
    if (home == Location::Home::kOutput) outputs[index] = arrays_.outputs[index];
  }
  arrays_.outputs = std::move(outputs);
}

bool Frame::WouldOverreach(const BackwardRequest& request) const {
  return std::ranges::any_of(plan_->backward->mutates, std::identity()) &&
         !(std::ranges::all_of(
             request.output_grads,
             &NDArray::operator bool) && std::ranges::all_of(plan_->sources, [&](int source) {
           return request.needs[source];
         }));
}

NDArrays Frame::Backward(const BackwardRequest& request) const {
  if (ThreadMode().is_recording) return BackwardOnTape(request, request.node->inputs);
  if (!plan_->backward || WouldOverreach(request)) return BackwardOnTape(request, {});
  const std::span<const NDArray> output_grads = request.output_grads;
  PlanArrays arrays = arrays_;
  for (size_t i = 0; i < output_grads.size(); ++i) {
    constexpr StorageType kDense = StorageType::kDense;
    arrays.output_grads.push_back(
        output_grads[i] ? InStorage(output_grads[i].Detached(), kDense)
                        : Filled(plan_->specs[plan_->outputs[i]].As(kDense), arrays.context, 0));
  }
  NDArrays grads(arrays.inputs.size());
  arrays.input_grads.reserve(plan_->sources.size());
  OccupiedMemory taken(arrays.inputs);
  taken.Add(arrays.outputs);
  taken.Add(arrays.output_grads);
  for (size_t i = 0; i < plan_->sources.size(); ++i) {
    const int source = plan_->sources[i];
    const ArraySpec& spec = plan_->specs[plan_->grads[i]];
    const NDArray& destination = request.destinations[source];
    const bool is_usable =
        destination && destination.spec() == spec && !taken.Overlaps(destination);
    if (is_usable) taken.Add(destination);
    grads[source] = is_usable ? destination.Detached() : NDArray(spec, arrays.context);
    arrays.input_grads.push_back(grads[source]);
  }
  PushBackward(plan_, std::move(arrays));
  return grads;
}

NDArrays Frame::BackwardOnTape(const BackwardRequest& request,
                               std::span<const TapeEntry> origins) const {
  const std::span<const NDArray> output_grads = request.output_grads;
  const BackwardOptions options = {.create_graph = ThreadMode().is_recording,
                                   .is_train = ThreadMode().is_training};
  // The forward calls are recorded after the fact, from the values that the plan saved for them.
  // Any other value needs only a spec: its array is never read, and so never takes memory.
  std::vector<NDArray> values(plan_->specs.size());
  for (const int id : plan_->saved) values[id] = arrays_.Locate(*plan_, id);
  const auto gather = [&](std::span<const int> ids) {
    NDArrays arrays;
    for (const int id : ids) {
      if (!values[id]) values[id] = NDArray(plan_->specs[id], arrays_.context);
      arrays.push_back(values[id]);
    }
    return arrays;
  };
  for (const Step& step : plan_->restorations) {
    const ModeScope unrecorded({});
    values[step.outputs[0]] = Invoke(step.attrs, gather(step.inputs))[0];
  }

  // Each source gets a node of its own, so that two that are related outside stay apart here.
  NDArrays sources = gather(plan_->sources);
  for (size_t i = 0; i < sources.size(); ++i) {
    const int id = plan_->sources[i];
    const ModeScope recording({.is_recording = true});
    if (origins.empty()) {
      MarkVariable(sources[i], sources[i], GradReq::kNull);
    } else {
      const NDArray source = Reattached(sources[i], origins[id]);
      sources[i] =
          source.is_sparse() ? CopyOf(source, source.context()) : ViewOf(source, source.shape());
    }
    values[id] = sources[i];
  }
  for (const Step& call : plan_->tape) {
    const ModeScope mode({true, plan_->is_train});
    NDArrays outputs = gather(call.outputs);
    RecordOp(call.attrs, gather(call.inputs), outputs);
    for (size_t i = 0; i < outputs.size(); ++i) values[call.outputs[i]] = outputs[i];
  }

  NDArrays heads;
  NDArrays head_grads;
  for (size_t i = 0; i < output_grads.size(); ++i) {
    if (!output_grads[i] || !IsTracked(values[plan_->outputs[i]])) continue;
    heads.push_back(values[plan_->outputs[i]]);
    head_grads.push_back(output_grads[i]);
  }
  NDArrays grads(arrays_.inputs.size());
  if (heads.empty()) return grads;
  ValueIds wanted = plan_->sources;
  std::erase_if(wanted, [&](int source) { return !request.needs[source]; });
  const NDArrays results = Gradients(heads, head_grads, gather(wanted), options);
  for (size_t i = 0; i < results.size(); ++i) grads[wanted[i]] = results[i];
  return grads;
}

}  // namespace mxnet
