#include "imperative/autocast.h"

#include <algorithm>
#include <atomic>

#include "imperative/tape.h"
#include "ndarray/occupied_memory.h"
#include "operator/inference.h"

namespace mxnet {
namespace {

std::atomic<const CastPolicy*> process_casts = nullptr;

// The specs in which the call gives its visible outputs, if a dtype among them is not that of
// `out`. Other faults of the call are left for the call itself to report.
Specs ResultsUnlikeOut(const OpAttrs& attrs, std::span<const ArraySpec> inputs,
                       std::span<const NDArray> out) {
  if (out.empty() || inputs.empty() || std::ssize(out) != attrs.num_visible_outputs() ||
      attrs.is_driven() || attrs.op().precision.precision == Precision::kAsGiven) {
    return {};
  }
  const auto is_like_out = [&](const ArraySpec& input) { return input.dtype == out[0].dtype(); };
  if (out.size() == 1 && std::ranges::all_of(inputs, is_like_out)) return {};
  Specs results = SpecsOf(out);
  results.resize(attrs.num_outputs());
  for (ArraySpec& result : results) {
    if (IsMixable(result.dtype)) result.dtype = DType::kUnknown;
  }
  InferOutputs(attrs, inputs, results);
  results.resize(out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    if (results[i].dtype != out[i].dtype() && IsMixable(results[i].dtype)) return results;
  }
  return {};
}

}  // namespace

void SetProcessCasts(const CastPolicy* policy) { process_casts = policy; }

const CastPolicy* CastsOf(const Mode& mode) {
  return mode.casts.follows_process ? process_casts.load() : mode.casts.policy;
}

int64_t& UnscalableCalls() {
  thread_local int64_t count = 0;
  return count;
}

NDArrays InvokeWithCasts(const CastPolicy& policy, const OpAttrsPtr& attrs,
                         std::span<const NDArray> inputs, const InvokeOptions& options) {
  // The parts of a composition have chosen their dtypes, but the body of a loop has not.
  Mode inside = ThreadMode();
  if (attrs->subgraphs().empty()) inside.casts = {};
  const ModeScope scope(inside);
  if (ShouldRecord(inputs) && attrs->op().defeats_loss_scaling) ++UnscalableCalls();

  Specs specs = SpecsOf(inputs);
  policy.Convert(*attrs, specs);
  const Specs results = ResultsUnlikeOut(*attrs, specs, options.out);
  NDArrays converted;
  const OccupiedMemory overwritten(options.out);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const NDArray& input = inputs[i];
    // The tape may keep an input, which a result that is converted into it would change.
    const bool must_copy =
        specs[i].dtype != input.dtype() ||
        (!results.empty() && ShouldRecord(inputs) && overwritten.Overlaps(input));
    converted.push_back(must_copy ? CopyInto(input, NDArray(specs[i], input.context())) : input);
  }
  if (results.empty()) return InvokeAsGiven(attrs, converted, options);

  NDArrays outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    outputs.emplace_back(results[i], options.out[i].context());
  }
  outputs = InvokeAsGiven(attrs, converted, {.out = outputs});
  for (size_t i = 0; i < results.size(); ++i) outputs[i] = CopyInto(outputs[i], options.out[i]);
  return outputs;
}

}  // namespace mxnet
