// Table-batched embeddings are a composition: check the bags, take the ensemble's step, look up.
// Each part needs the checked bags, so a call that fails the check changes nothing. The update is
// the operator's gradient rule, and so happens in the backward pass of either runtime.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernel/cpu/convert.h"
#include "kernel/cpu/embedding/bags.h"
#include "kernel/cpu/embedding/ensemble.h"
#include "kernel/cpu/embedding/lookup.h"
#include "kernel/cpu/embedding/update.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"
#include "operator/builder.h"
#include "operator/embedding/operands.h"

namespace mxnet::embedding {
namespace {

using enum Role;

// The inputs of the operator, and of each of its parts.
constexpr std::array kWhole = {kIndices,      kOffsets, kSampleWeights, kWeights, kTrigger,
                               kLearningRate, kSums,    kStep,          kAverages};
constexpr std::array kBags = {kIndices, kOffsets};
// It reads none of the batch, but must not run if any of that has failed.
constexpr std::array kEnsemble = {kRows, kStarts, kSampleWeights, kWeights, kStep, kAverages};
constexpr std::array kLookup = {kRows, kStarts, kSampleWeights, kWeights};
constexpr std::array kUpdate = {kRows,       kStarts,       kSampleWeights, kWeights,
                                kOutputGrad, kLearningRate, kSums};
// With the trigger, the result is on the tape whenever the tables are, and a second order is
// refused.
constexpr std::array kWeightGradient = {kRows, kStarts, kWeights, kOutputGrad, kTrigger};

// The kernels.

// On a GPU, the host waits for it.
template <class T>
T NumberIn(const Tensor& tensor) {
  if (!IsOnGpu()) return *tensor.data<T>();
  T number = 0;
  gpu::Download(tensor.data<T>(), &number, sizeof(T));
  return number;
}

bool ReportsFaults(const OpAttrs& attrs) {
  const BoundsMode mode = attrs.params<TableParams>().bounds_check_mode;
  return mode == BoundsMode::kFatal || mode == BoundsMode::kWarning;
}

bool ChecksStarts(const Signature& call) { return !HasCheckedBags(call.attrs); }

void BagsKernel(const KernelCall& call) {
  const auto& params = call.params<TableParams>();
  const BoundsMode mode = params.bounds_check_mode;
  Dims feature_rows;
  for (int64_t i = 0; i < params.num_features(); ++i) {
    feature_rows.push_back(params.rows[params.TableOf(i)]);
  }
  const auto read = [&](auto kernel) {
    return kernel(call.inputs[0], call.inputs[1], feature_rows,
                  mode == BoundsMode::kNone ? cpu::embedding::kNoRow : 0, call.outputs[0],
                  call.outputs[1]);
  };
  if (!ReportsFaults(call.attrs)) {
    read(OnDevice<cpu::embedding::RepairBags>);
    return;
  }
  const auto [count, first] = read(OnDevice<cpu::embedding::ReadBags>);
  if (count == 0) return;
  Require(mode != BoundsMode::kFatal, first);
  Warn(Text("table-batched embedding: repaired ", count, count == 1 ? " fault" : " faults",
            " in this call. The first: ", first));
}

void EnsembleKernel(const KernelCall& call) {
  const auto& params = call.params<TableParams>();
  const Operands operands(call.attrs, kEnsemble);
  const Tensor& stored_counter = operands.Of(kStep, call.inputs)[0];
  const auto counter = NumberIn<int64_t>(stored_counter);
  Require(counter >= 0 && counter < INT64_MAX, "step is ", counter, "; expected a count of calls");
  const int64_t step = counter + 1;
  OnDevice<cpu::Fill>(stored_counter, Scalar::Integer(step));
  OnDevice<cpu::Fill>(call.outputs[0], Scalar::Integer(step));
  if (!call.is_train) return;
  const bool averages = step % params.step_ema == 0;
  const bool has_started = step > params.step_start.value_or(params.step_ema);
  const cpu::embedding::EnsembleStep due = {
      .averages = averages,
      .keep = has_started ? static_cast<float>(params.step_ema_coef) : 0,
      .swaps = step % params.step_swap == 0,
      .clears = averages && params.step_mode == StepMode::kNone};
  for (int i = 0; i < params.num_tables(); ++i) {
    OnDevice<cpu::embedding::RunEnsembleStep>(due, operands.Of(kWeights, call.inputs)[i],
                                              operands.Of(kAverages, call.inputs)[i]);
  }
}

void LookupKernel(const KernelCall& call) {
  OnDevice<cpu::embedding::Lookup>(Operands(call.attrs, kLookup).BatchOf(call.inputs),
                                   call.outputs[0].data<float>());
}

void WeightGradientKernel(const KernelCall& call) {
  const Operands operands(call.attrs, kWeightGradient);
  OnDevice<cpu::embedding::SampleWeightGradient>(
      operands.BatchOf(call.inputs), call.params<TableParams>().feature_requires_grad,
      operands.Of(kOutputGrad, call.inputs)[0].data<float>(), call.outputs[0].data<float>());
}

void UpdateKernel(const KernelCall& call) {
  const auto& params = call.params<TableParams>();
  const Operands operands(call.attrs, kUpdate);
  const auto rate = NumberIn<float>(operands.Of(kLearningRate, call.inputs)[0]);
  Require(rate >= 0 && std::isfinite(rate), "learning_rate is ", rate,
          "; expected a finite number, 0 or more");
  std::vector<float*> sums;
  for (const Tensor& table : operands.Of(kSums, call.inputs)) sums.push_back(table.data<float>());
  const cpu::embedding::UpdateRule rule = {
      .learning_rate = rate,
      .epsilon = static_cast<float>(params.eps),
      .weight_decay = static_cast<float>(params.weight_decay),
      .decay_mode = params.weight_decay_mode,
      .max_norm = static_cast<float>(params.max_norm),
      .sums = sums,
      .rounding = params.RoundsAtRandom() ? std::optional(call.random) : std::nullopt};
  OnDevice<cpu::embedding::Update>(operands.BatchOf(call.inputs), rule,
                                   operands.Of(kOutputGrad, call.inputs)[0].data<float>(),
                                   call.scratch);
  OnDevice<cpu::Fill>(call.outputs[0], Scalar());
}

// The operator, from its parts.

// Calls a part on the checked bags, the output's gradient and the whole operator's inputs.
template <class WholeCall>
Value CallPart(std::string_view name, Roles roles, const WholeCall& call, const Values& bags,
               Value output_grad = {}) {
  const Operands whole(call.attrs, kWhole);
  Values inputs = bags;
  for (const Role role : roles) {
    if (role == kOutputGrad) inputs.push_back(output_grad);
    for (const int position : whole.PositionsOf({role})) {
      const Value input = call.input(position);
      inputs.push_back(role == kSampleWeights ? Cast(input, DType::kFloat32) : input);
    }
  }
  return Call(name, inputs, With(call.attrs.text(), {{kCheckedKey, true}}));
}

void Compose(CompositionCall& call) {
  const auto& params = call.params<TableParams>();
  const Values bags =
      CallAll("_table_batched_bags", {call.input(0), call.input(1)}, call.attrs.text());
  if (params.optimizer == Optimizer::kEnsemble) {
    CallPart("_table_batched_ensemble", kEnsemble, call, bags);
  }
  call.Set(0, Cast(CallPart("_table_batched_lookup", kLookup, call, bags), params.output_dtype));
  call.Set(1, bags[0]);
  call.Set(2, bags[1]);
}

void Differentiate(GradientCall& call) {
  const auto& params = call.params<TableParams>();
  const Operands operands(call.attrs, kWhole);
  for (const int position : operands.PositionsOf({kWeights})) {
    Require(!call.needs(position), "a table has no gradient; the backward pass updates its rows");
  }
  const Values bags = {call.output(1), call.output(2)};
  Value grad = Cast(call.grad(), DType::kFloat32);
  if (params.gradient_clipping) {
    grad = Call("clip", {grad}, {{"a_min", -params.max_gradient}, {"a_max", params.max_gradient}});
  }
  // This comes first, because it reads the rows that the lookup did.
  if (const int weights = operands.First(kSampleWeights); params.weighted && call.needs(weights)) {
    call.Set(weights,
             Cast(CallPart("_table_batched_weight_gradient", kWeightGradient, call, bags, grad),
                  call.input_spec(weights).dtype));
  }
  if (const int trigger = operands.First(kTrigger);
      operands.Count(kTrigger) > 0 && call.needs(trigger)) {
    call.Set(trigger, CallPart("_table_batched_update", kUpdate, call, bags, grad));
  }
}

// Inference.

// For the two outputs from `first` on.
void InferBagShapes(ShapeInference& shapes, int first) {
  shapes.SetOutput(first, shapes.input(0));
  shapes.SetOutput(first + 1, shapes.input(1));
}

void InferBagTypes(TypeInference& types, int first) {
  types.SetOutput(first, DType::kInt32);
  types.SetOutput(first + 1, DType::kInt64);
}

template <const auto& kRoles>
void InferOneNumber(ShapeInference& shapes) {
  Operands(shapes.attrs, kRoles).InferShapes(shapes);
  shapes.SetOutput(0, {1});
}

template <const auto& kRoles>
void InferFloat32(TypeInference& types) {
  const Operands operands(types.attrs, kRoles);
  operands.InferTypes(types);
  for (const int i : operands.PositionsOf({kSampleWeights})) types.SetInput(i, DType::kFloat32);
  types.SetOutput(0, DType::kFloat32);
}

void RegisterWhole() {
  RegisterWithRoles<kWhole>(
      "_contrib_table_batched_embedding",
      "Looks up and pools rows of many tables, and updates them in the backward pass. "
      "gluon.contrib.nn.TableBatchedEmbedding holds its arrays.",
      "The indices; the offsets; if weighted, the per-sample weights; and each table. With an "
      "optimizer, the trigger, whose gradient is the update, and the learning rate follow. Then "
      "AdaGrad takes each table's sums, and the ensemble its step and each table's average.")
      .Outputs({"output", "rows", "starts"}, [](const OpAttrs& /*attrs*/) { return 1; })
      .InferShape([](ShapeInference& shapes) {
        RequireEnabled(shapes.params<TableParams>().optimizer);
        shapes.SetOutput(0, Operands(shapes.attrs, kWhole).InferShapes(shapes));
        InferBagShapes(shapes, 1);
      })
      .InferType([](TypeInference& types) {
        Operands(types.attrs, kWhole).InferTypes(types);
        types.SetOutput(0, types.params<TableParams>().output_dtype);
        InferBagTypes(types, 1);
      })
      // This makes them auxiliary states, which no other optimizer touches. Only the parts write.
      .MutateInputs([](const OpAttrs& attrs) {
        return Operands(attrs, kWhole)
            .PositionsOf({kWeights, kLearningRate, kSums, kStep, kAverages});
      })
      .DefeatsLossScaling()
      .MixedPrecision(Precision::kSingle)
      .Compose(Compose)
      .Gradient({.inputs = Slots::All(), .outputs = {1, 2}}, Differentiate);
}

void RegisterForwardParts() {
  RegisterWithRoles<kBags>("_table_batched_bags", "Checks and repairs indices and offsets.",
                           "The indices and the offsets.")
      .Outputs({"rows", "starts"})
      .InferShape([](ShapeInference& shapes) {
        Operands(shapes.attrs, kBags).InferShapes(shapes);
        InferBagShapes(shapes, 0);
      })
      .InferType([](TypeInference& types) {
        Operands(types.attrs, kBags).InferTypes(types);
        InferBagTypes(types, 0);
      })
      .Compute(BagsKernel)
      .Portable({.waits = [](const Signature& call) { return ReportsFaults(call.attrs); }})
      .StopGradient();

  RegisterWithRoles<kEnsemble>(
      "_table_batched_ensemble",
      "Counts a call, and in training averages and replaces the tables when that is due.",
      "The checked bags, any per-sample weights, each table, the step and each table's average.")
      .InferShape([](ShapeInference& shapes) {
        Require(shapes.params<TableParams>().optimizer == Optimizer::kEnsemble,
                "the optimizer must be ensemble_rowwise_adagrad");
        InferOneNumber<kEnsemble>(shapes);
      })
      .InferType([](TypeInference& types) {
        Operands(types.attrs, kEnsemble).InferTypes(types);
        types.SetOutput(0, DType::kInt64);
      })
      .MutateInputs([](const OpAttrs& attrs) {
        return Operands(attrs, kEnsemble).PositionsOf({kWeights, kStep, kAverages});
      })
      .Compute(EnsembleKernel)
      .Portable({.waits = Always})
      .StopGradient();

  RegisterWithRoles<kLookup>("_table_batched_lookup", "Looks up and pools rows of many tables.",
                             "The checked bags, any per-sample weights, and each table.")
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, Operands(shapes.attrs, kLookup).InferShapes(shapes));
      })
      .InferType(InferFloat32<kLookup>)
      .Compute(LookupKernel)
      .Portable({.waits = ChecksStarts});
}

void RegisterBackwardParts() {
  RegisterWithRoles<kWeightGradient>(
      "_table_batched_weight_gradient", "The gradient of a lookup's per-sample weights.",
      "The checked bags, each table, the output's gradient and any trigger.")
      .InferShape([](ShapeInference& shapes) {
        Operands(shapes.attrs, kWeightGradient).InferShapes(shapes);
        shapes.SetOutput(0, shapes.input(0));
      })
      .InferType(InferFloat32<kWeightGradient>)
      .Compute(WeightGradientKernel)
      .Portable({.waits = ChecksStarts})
      .Gradient(Saves(), [](GradientCall& /*call*/) {
        Fail("a table-batched embedding has no derivatives of higher order");
      });

  RegisterWithRoles<kUpdate>("_table_batched_update",
                             "Updates the rows that a lookup read, and returns a zero.",
                             "The checked bags, any per-sample weights, each table, the output's "
                             "gradient, the learning rate and any sums.")
      .InferShape([](ShapeInference& shapes) {
        Require(shapes.params<TableParams>().optimizer != Optimizer::kNone,
                "there is no optimizer");
        InferOneNumber<kUpdate>(shapes);
      })
      .InferType(InferFloat32<kUpdate>)
      .MutateInputs([](const OpAttrs& attrs) {
        return Operands(attrs, kUpdate).PositionsOf({kWeights, kSums});
      })
      .ResourceRequest([](const OpAttrs& attrs) -> Resources {
        return {.scratch = true, .random = attrs.params<TableParams>().RoundsAtRandom()};
      })
      .Compute(UpdateKernel)
      .Portable({.waits = Always})
      .StopGradient();
}

const OperatorFamily kFamily([] {
  RegisterWhole();
  RegisterForwardParts();
  RegisterBackwardParts();
});

}  // namespace
}  // namespace mxnet::embedding
