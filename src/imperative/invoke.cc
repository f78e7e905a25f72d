#include "imperative/invoke.h"

#include <algorithm>

#include "imperative/autocast.h"
#include "imperative/eager_builder.h"
#include "imperative/joined_outputs.h"
#include "imperative/mode.h"
#include "imperative/recorded_op.h"
#include "imperative/schedule.h"
#include "imperative/tape.h"
#include "ndarray/occupied_memory.h"
#include "ndarray/schedule_transfer.h"
#include "operator/inference.h"
#include "operator/registry.h"
#include "operator/route.h"

namespace mxnet {
namespace {

const Op& CopyOp() {
  static const Op& op = GetOp("_copyto");
  return op;
}

bool IsReachable(Context home, Context context) {
  return home == context ||
         (home.processor() == DeviceType::kCpu && context.processor() == DeviceType::kCpu);
}

Context ContextOfCall(const OpAttrs& attrs, std::span<const NDArray> inputs,
                      const InvokeOptions& options) {
  if (!options.out.empty()) return options.out[0].context();
  if (!inputs.empty()) {
    // A batch may be in cpu_shared, but what is computed from it is private.
    const Context home = inputs[0].context();
    return home.type == DeviceType::kCpuShared ? Context() : home;
  }
  const auto named = std::ranges::find(attrs.text(), "ctx", &Attr::key);
  if (named == attrs.text().end() || named->value.empty() || named->value == "None") {
    return options.context;
  }
  return Context::Parse(named->value);
}

void CheckOut(const OpAttrs& attrs, std::span<const NDArray> out) {
  if (out.empty()) return;
  Require(std::ssize(out) == attrs.num_visible_outputs(), "out has ", out.size(),
          " arrays; expected ", attrs.num_visible_outputs());
  Require(!ThreadMode().is_recording || std::ranges::none_of(out, IsTracked),
          "cannot write in place (+=, x[...] = or out=) to an array that autograd is recording; "
          "make a new array instead");
}

NDArrays Expand(const OpAttrs& attrs, std::span<const NDArray> inputs,
                std::span<const ArraySpec> specs, std::span<const NDArray> out, Context context) {
  EagerBuilder builder(context);
  Values values;
  for (const NDArray& input : inputs) values.push_back(builder.Add(input));
  values = CompositionCall::Expand(builder, attrs, values, specs, ThreadMode().is_training);

  NDArrays outputs;
  outputs.reserve(values.size());  // They must not move.
  OccupiedMemory taken(inputs);
  taken.Add(out);
  for (const Value value : values) {
    const NDArray& result = builder.ArrayOf(value);
    // A composition may pass a value through, but a caller gets arrays of its own.
    taken.Add(outputs.emplace_back(taken.Overlaps(result) ? CopyOf(result, context) : result));
  }
  if (outputs.size() > 1) JoinOutputs(inputs, outputs);
  for (size_t i = 0; i < out.size(); ++i) outputs[i] = CopyInto(outputs[i], out[i]);
  return outputs;
}

NDArrays Compute(const OpAttrsPtr& attrs, const Signature& signature, Route route,
                 std::span<const NDArray> inputs, const InvokeOptions& options, Context context) {
  if (route == Route::kParts || route == Route::kWhole) {
    const ModeScope unrecorded({false, ThreadMode().is_training});
    return Expand(*attrs, inputs, signature.outputs, options.out, context);
  }
  if (route == Route::kView && options.shares_views && options.out.empty()) {
    return {inputs[0].Reshaped(signature.outputs[0].shape)};
  }
  if (&attrs->op() == &CopyOp() && !IsReachable(inputs[0].context(), context)) {
    // Any conversion follows the transfer, on the device of the result.
    const NDArray& source = inputs[0];
    const bool converts = source.spec() != signature.outputs[0];
    const NDArray arrived = converts ? NDArray(source.spec(), context) : options.out[0];
    ScheduleTransfer(source, arrived);
    if (!converts) return {arrived};
    return Compute(attrs, signature, route, {&arrived, 1}, options, context);
  }
  NDArrays outputs(options.out.begin(), options.out.end());
  for (const ArraySpec& spec : signature.outputs.subspan(outputs.size())) {
    outputs.emplace_back(spec, context);
  }
  Schedule(attrs, signature, inputs, outputs, ThreadMode().is_training);
  return outputs;
}

// Copies of the inputs that `out` will overwrite, because a gradient rule may want their values.
NDArrays Preserved(std::span<const NDArray> inputs, std::span<const NDArray> out) {
  NDArrays preserved;
  const OccupiedMemory overwritten(out);
  for (const NDArray& input : inputs) {
    preserved.push_back(overwritten.Overlaps(input) ? CopyOf(input, input.context()) : input);
  }
  return preserved;
}

NDArrays DenseCopies(const OpAttrs& attrs, NDArrays inputs) {
  if (attrs.op().drives_sparse || std::ranges::none_of(inputs, &NDArray::is_sparse)) return inputs;
  WarnOfFallback(attrs, SpecsOf(inputs));
  for (NDArray& input : inputs) input = InStorage(input, StorageType::kDense);
  return inputs;
}

NDArrays Drive(const OpAttrs& attrs, std::span<const NDArray> inputs,
               std::span<const NDArray> out) {
  return Blame(attrs.op().name, [&] {
    Require(std::ssize(inputs) == attrs.num_inputs(), "got ", inputs.size(), " inputs; expected ",
            attrs.num_inputs());
    NDArrays outputs = attrs.op().drive(attrs, DenseCopies(attrs, Preserved(inputs, out)));
    for (size_t i = 0; i < out.size(); ++i) outputs[i] = CopyInto(outputs[i], out[i]);
    return outputs;
  });
}

NDArrays InvokeAndConvert(const OpAttrsPtr& attrs, std::span<const NDArray> inputs,
                          std::span<const ArraySpec> specs, std::span<const NDArray> out) {
  NDArrays results;
  for (size_t i = 0; i < out.size(); ++i) results.emplace_back(specs[i], out[i].context());
  const NDArrays preserved =
      ShouldRecord(inputs) ? Preserved(inputs, out) : NDArrays(inputs.begin(), inputs.end());
  results = Invoke(attrs, preserved, {.out = results});
  for (size_t i = 0; i < out.size(); ++i) results[i] = CopyInto(results[i], out[i]);
  return results;
}

}  // namespace

NDArrays Invoke(const OpAttrsPtr& attrs, std::span<const NDArray> inputs,
                const InvokeOptions& options) {
  const CastPolicy* const casts = CastsOf(ThreadMode());
  return casts != nullptr ? InvokeWithCasts(*casts, attrs, inputs, options)
                          : InvokeAsGiven(attrs, inputs, options);
}

NDArrays InvokeAsGiven(const OpAttrsPtr& attrs, std::span<const NDArray> inputs,
                       const InvokeOptions& options) {
  const Op& op = attrs->op();
  const Context context = Blame(op.name, [&] {
    CheckOut(*attrs, options.out);
    const Context chosen = ContextOfCall(*attrs, inputs, options);
    RequireAvailable(chosen);
    if (&op != &CopyOp()) RequireReachable(inputs, chosen);
    return chosen;
  });

  if (attrs->is_driven()) return Drive(*attrs, inputs, options.out);

  const Specs input_specs = SpecsOf(inputs);
  Specs output_specs = SpecsOf(options.out);
  output_specs.resize(attrs->num_outputs());
  InferOutputs(*attrs, input_specs, output_specs);
  // Only a copy takes its storage type from `out`. Any other result is converted afterwards.
  if (&op == &CopyOp() && !options.out.empty()) output_specs[0].stype = options.out[0].stype();
  for (size_t i = 0; i < options.out.size(); ++i) {
    if (options.out[i].stype() == output_specs[i].stype) continue;
    return InvokeAndConvert(attrs, inputs, output_specs, options.out);
  }
  const Signature signature = {{*attrs}, input_specs, output_specs};
  const Route route = RouteOf(signature);

  if (!ShouldRecord(inputs)) return Compute(attrs, signature, route, inputs, options, context);
  const NDArrays preserved = Preserved(inputs, options.out);
  if (route == Route::kParts) {
    return Expand(*attrs, preserved, output_specs, options.out, context);
  }
  NDArrays outputs = Compute(attrs, signature, route, preserved, options, context);
  RecordOp(attrs, preserved, outputs);
  return outputs;
}

void RequireReachable(std::span<const NDArray> arrays, Context context) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Context home = arrays[i].context();
    Require(IsReachable(home, context), "input ", i, " is on ", home, "; expected ", context);
  }
}

NDArrays Invoke(std::string_view name, std::span<const NDArray> inputs, Attrs attrs) {
  const Op& op = GetOp(name);
  if (!op.count_field.empty()) attrs.emplace_back(op.count_field, inputs.size());
  return Invoke(ParseOp(op, std::move(attrs)), inputs);
}

NDArray Filled(const ArraySpec& spec, Context context, double value) {
  EagerBuilder builder(context);
  return builder.ArrayOf(Full(builder, spec, value));
}

NDArray CopyInto(const NDArray& source, const NDArray& target) {
  return Invoke(ParseOp(CopyOp()), {&source, 1}, {.out = {&target, 1}})[0];
}

NDArray CopyOf(const NDArray& source, Context context) {
  return CopyInto(source, NDArray(source.spec(), context));
}

NDArray InDType(const NDArray& source, DType dtype) {
  if (source.dtype() == dtype) return source;
  return CopyInto(source, NDArray({source.shape(), dtype}, source.context()));
}

NDArray InStorage(const NDArray& source, StorageType stype) {
  if (source.stype() == stype) return source;
  return CopyInto(source, NDArray(source.spec().As(stype), source.context()));
}

NDArray ViewOf(const NDArray& source, const Shape& shape) {
  static const Op& op = GetOp("_view");
  return Invoke(ParseOp(op, {{"shape", shape}}), {&source, 1}, {.shares_views = true})[0];
}

NDArray Sum(const NDArray& left, const NDArray& right) {
  static const Op& op = GetOp("elemwise_add");
  return Invoke(ParseOp(op), NDArrays{left, right})[0];
}

void AddInto(const NDArray& source, const NDArray& target) {
  static const Op& op = GetOp("elemwise_add");
  Invoke(ParseOp(op), NDArrays{target, source}, {.out = {&target, 1}});
}

}  // namespace mxnet
