// LAMB and LARS, which scale each layer's step by the ratio of its weight's norm to the step's own.
#include "operator/common_rules.h"
#include "operator/optimizer/step.h"

namespace mxnet::optimizer {
namespace {

constexpr Layout kLamb = {.rule = cpu::StepRule::kLambDirection, .states = 2};

constexpr InputInfo kDirection = {"g", "The direction, from the first phase."};
constexpr InputInfo kWeightNorm = {"r1", "The norm of the weight."};
constexpr InputInfo kDirectionNorm = {"r2", "The norm of the direction."};

void LambMeans(StepFields& fields) {
  fields.Optional("beta1", &StepParams::momentum, "0.9", "The share of `mean` that is kept.");
  fields.Optional("beta2", &StepParams::square_momentum, "0.999",
                  "The share of `var` that is kept.");
  fields.Optional("epsilon", &StepParams::epsilon, "1e-6", "Added to the root of `var`.");
}

void Correction(StepFields& fields) {
  fields.Optional("bias_correction", &StepParams::corrects_bias, "True",
                  "Make up for the means having started at zero.");
}

void Bounds(StepFields& fields) {
  fields.Optional("lower_bound", &StepParams::lower_bound, "-1",
                  "The least that the weight's norm counts as. If negative, there is none.");
  fields.Optional("upper_bound", &StepParams::upper_bound, "-1", "Likewise, the most.");
}

void DirectionFields(StepFields& fields) {
  LambMeans(fields);
  fields.Required("t", &StepParams::step_count, "The number of this step, from 1.");
  Correction(fields);
  fields.Required("wd", &StepParams::weight_decay, "The weight decay.");
  Scale(fields);
  Limit(fields);
}

void MultiLambFields(StepFields& fields) {
  fields.Required("learning_rates", &StepParams::learning_rates, "The rate of each weight.");
  LambMeans(fields);
  Decays(fields);
  Scale(fields);
  Bounds(fields);
  Limit(fields);
  Correction(fields);
  fields.Required("step_count", &StepParams::step_counts, "Each weight's step number, from 1.");
  fields.Optional("num_tensors", &StepParams::num_weights, "1", "The number of weights.");
}

math::step::Trust<double> TrustOf(const KernelCall& call) {
  const auto& params = call.params<StepParams>();
  return {params.lower_bound, params.upper_bound};
}

void InferMixedDirectionTypes(TypeInference& types) {
  types.SetInput(0, types.input(1));
  types.SetInput(1, types.input(0));
  RequireFloat(types.input(0));
  for (int i = 2; i < types.num_inputs(); ++i) types.SetInput(i, DType::kFloat32);
  types.SetOutput(0, DType::kFloat32);
}

void MixedDirectionKernel(const KernelCall& call) {
  std::vector<cpu::Step> steps = kLamb.Mixed().StepsOf(call);
  steps[0].result = call.outputs[0];
  steps[0].copy.reset();
  OnDevice<cpu::TakeSteps>(kLamb.rule, steps);
}

// The second phase takes the weight, the direction, two norms and perhaps a master weight.
constexpr int kMasterOfMove = 4;

void InferMoveShapes(ShapeInference& shapes) {
  Layout{}.InferShapes(shapes);
  InferNumbersShape(shapes, 2, 1);
  InferNumbersShape(shapes, 3, 1);
  if (shapes.num_inputs() > kMasterOfMove) shapes.SetInput(kMasterOfMove, shapes.input(0));
}

void InferMixedMoveTypes(TypeInference& types) {
  types.SetInput(0, types.output());
  types.SetOutput(0, types.input(0));
  RequireFloat(types.input(0));
  for (int i = 1; i < types.num_inputs(); ++i) types.SetInput(i, DType::kFloat32);
}

void MoveKernel(const KernelCall& call) {
  cpu::Step step = Layout{}.StepsOf(call)[0];
  if (call.inputs.size() > kMasterOfMove) {
    step.copy = step.result;
    step.weight = step.result = call.inputs[kMasterOfMove];
  }
  OnDevice<cpu::TakeTrustedSteps>({&step, 1}, TrustOf(call), call.inputs[2], call.inputs[3]);
}

void StepLamb(const Layout& layout, const KernelCall& call) {
  std::vector<cpu::Step> moves = layout.StepsOf(call);
  std::vector<cpu::Step> directions = moves;
  const int64_t count = std::ssize(moves);
  std::vector<storage::Buffer> buffers;
  std::vector<Tensor> measured(2 * count);
  for (int64_t i = 0; i < count; ++i) {
    cpu::Step& step = directions[i];
    step.result = {nullptr, step.weight.shape, ComputeDType(step.weight.dtype)};
    step.result.address = buffers.emplace_back(call.scratch.Take(step.result.bytes())).data();
    step.copy.reset();
    measured[i] = step.weight;
    measured[count + i] = moves[i].grad = step.result;
    moves[i].settings = {.learning_rate = step.settings.learning_rate};
    moves[i].states.clear();
  }
  OnDevice<cpu::TakeSteps>(layout.rule, directions);

  const storage::Buffer room = call.scratch.Take<double>(2 * count);
  const auto norms = [&](int64_t first, int64_t size) {
    return Tensor{room.data<double>() + first, {size}, DType::kFloat64};
  };
  OnDevice<cpu::MeasureEach>(cpu::Measure::kNorm, measured, norms(0, 2 * count));
  OnDevice<cpu::TakeTrustedSteps>(moves, TrustOf(call), norms(0, count), norms(count, count));
}

template <Layout kLayout>
void RegisterMultiLamb(std::string_view name, std::string_view inputs_doc) {
  RegisterMultiStep<kLayout>(name, "Several weights after both phases of a step of LAMB.",
                             inputs_doc, {MultiLambFields})
      .ResourceRequest(NeedsScratch)
      .Compute([](const KernelCall& call) { StepLamb(kLayout, call); })
      .Portable();
}

void LarsFields(StepFields& fields) {
  fields.Required("eta", &StepParams::schedule, "The share of its norm that a weight may move.");
  fields.Required("eps", &StepParams::epsilon, "Added to the divisor.");
  Scale(fields);
}

void LarsKernel(const KernelCall& call) {
  const auto& params = call.params<StepParams>();
  OnDevice<cpu::FindLarsRates>({params.schedule, params.epsilon, params.gradient_scale},
                               call.inputs, call.outputs[0]);
}

const OperatorFamily kFamily([] {
  RegisterStep<kLamb>("lamb_update_phase1",
                      "The direction of a step of LAMB: Adam's step plus the weight decay.",
                      {DirectionFields})
      .Inputs({kWeight, kGrad, kMean, kSquare});
  RegisterStep<kLamb.Mixed()>("mp_lamb_update_phase1", "As lamb_update_phase1, in float32.",
                              {DirectionFields})
      .Inputs({kWeight, kGrad, kMean, kSquare, {"weight32", "The weight in float32."}})
      .InferType(InferMixedDirectionTypes)
      .MutateInputs([](const OpAttrs& attrs) { return kLamb.Mutated(attrs); })
      .Compute(MixedDirectionKernel)
      .Portable();

  RegisterWithFields("lamb_update_phase2",
                     "weight - lr * g * r1 / r2, without the ratio if either norm is zero.",
                     {Rate, Bounds})
      .Inputs({kWeight, kDirection, kWeightNorm, kDirectionNorm})
      .InferShape(InferMoveShapes)
      .InferType(SameFloatTypes)
      .InplaceOption({0})
      .Compute(MoveKernel)
      .Portable();
  RegisterWithFields("mp_lamb_update_phase2",
                     "As lamb_update_phase2, on a float32 copy of the weight.", {Rate, Bounds})
      .Inputs({kWeight, kDirection, kWeightNorm, kDirectionNorm, kMaster})
      .InferShape(InferMoveShapes)
      .InferType(InferMixedMoveTypes)
      .MutateInputs([](const OpAttrs&) { return Indices{kMasterOfMove}; })
      .InplaceOption({0})
      .Compute(MoveKernel)
      .Portable();

  RegisterMultiLamb<kLamb>("_multi_lamb_update",
                           "Each weight, its gradient, its mean and its variance.");
  RegisterMultiLamb<kLamb.Mixed()>(
      "_multi_mp_lamb_update",
      "Each weight, its gradient, its mean, its variance and its float32 copy.");

  RegisterWithFields("multi_lars",
                     "Each rate times eta * |weight| / (|grad| + wd * |weight| + eps), or the rate "
                     "itself if either norm is zero.",
                     {LarsFields})
      .Inputs({{"lrs", "The learning rate of each weight."},
               {"weights_sum_sq", "The sum of the squares of each weight."},
               {"grads_sum_sq", "The same for each gradient."},
               {"wds", "The weight decay of each weight."}})
      .InferShape(SameShapes)
      .InferType(SameFloatTypes)
      .InplaceOption({0})
      .Compute(LarsKernel)
      .Portable();
});

}  // namespace
}  // namespace mxnet::optimizer
