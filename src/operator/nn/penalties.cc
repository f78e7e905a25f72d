// Operators that pass their data on, and bring a penalty into its gradient.
#include "kernel/axis_view.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/losses.h"
#include "kernel/on_device.h"
#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct SvmParams {
  double margin;
  double regularization_coefficient;
  bool use_linear;

  static void Declare(Fields<SvmParams>& fields) {
    fields.Optional("margin", &SvmParams::margin, "1",
                    "How far on its own side of 0 a score must be to cost nothing.");
    fields.Optional("regularization_coefficient", &SvmParams::regularization_coefficient, "1",
                    "Multiplies the gradient.");
    fields.Optional("use_linear", &SvmParams::use_linear, "False",
                    "Whether the loss is the hinge itself, and not its square.");
  }
};

void InferSvmShape(ShapeInference& shapes) {
  const Shape& data = InferDataShape(shapes, 2);
  if (data.has_rank()) shapes.SetInput(1, Dims(data.begin(), data.end() - 1));
}

void SvmGradient(GradientCall& call) {
  const auto& params = call.params<SvmParams>();
  const Value scores = Widen(call.output());
  const int64_t classes = scores.shape()[scores.shape().rank() - 1];
  const Value sign =
      Call("one_hot", {call.input(1)},
           {{"depth", classes}, {"on_value", 1}, {"off_value", -1}, {"dtype", scores.dtype()}});
  const Value hinge = Call("relu", {params.margin - (sign * scores)});
  const Value slope = params.use_linear ? Call("sign", {hinge}) : hinge * 2;
  call.Set(0, As(slope * sign * -params.regularization_coefficient, call.input_spec(0)));
}

constexpr std::string_view kSparsity = "_sparsity_penalty";

struct SparsityParams {
  double sparseness_target;
  double penalty;
  double momentum;

  static void Declare(Fields<SparsityParams>& fields) {
    using Self = SparsityParams;
    fields.Optional("sparseness_target", &Self::sparseness_target, "0.1",
                    "The wanted mean of each unit.");
    fields.Optional("penalty", &Self::penalty, "0.001", "Multiplies the divergence.");
    fields.Optional("momentum", &Self::momentum, "0.9",
                    "The weight of the moving average's old value.");
  }
  void Check() const {
    Require(sparseness_target >= 0 && sparseness_target <= 1, "sparseness_target is ",
            sparseness_target, "; expected 0 to 1");
    Require(momentum >= 0 && momentum <= 1, "momentum is ", momentum, "; expected 0 to 1");
  }
};

void InferSparsityShape(ShapeInference& shapes) {
  const Shape& data = InferDataShape(shapes, 2);
  shapes.SetInput(1, {data.has_rank() ? data[1] : kUnknownDim});
  if (shapes.num_outputs() > 1) shapes.SetOutput(1, shapes.input(1));
}

void SparsityKernel(const KernelCall& call) {
  const Tensor& data = call.inputs[0];
  if (call.is_train && data.size() > 0) {
    OnDevice<cpu::UpdateMovingMeans>(AxisView::Of(data.shape, 1),
                                     call.params<SparsityParams>().momentum, data, call.inputs[1]);
  }
  OnDevice<cpu::Copy>(data, call.outputs[0]);
  OnDevice<cpu::Copy>(call.inputs[1], call.outputs[1]);
}

void SparsityGradient(GradientCall& call) {
  const auto& params = call.params<SparsityParams>();
  const double target = params.sparseness_target;
  const AxisView view = AxisView::Of(call.input_spec(0).shape, 1);
  const Value mean = Reshape(Widen(Call("BlockGrad", {call.output(1)})), {1, view.length, 1});
  const Value slope = ((1 - target) / (1 - mean)) - (target / mean);
  call.Set(0, As(Reshape(Widen(call.grad()), view.shape()) + (slope * params.penalty),
                 call.input_spec(0)));
}

OpDefinition RegisterSparsity(std::string_view name, std::string_view doc) {
  return Register<SparsityParams>(name, doc)
      .Inputs({{"data", "Activations between 0 and 1, with the units along axis 1."},
               {"moving_avg", "The running mean of each unit.", R"(["zero", {}])"}})
      .InferShape(InferSparsityShape)
      .InferType(SameFloatTypes)
      .MutateInputsInTraining([](const OpAttrs&) { return Indices{1}; })
      .DefeatsLossScaling()
      .MixedPrecision(Precision::kSingle);
}

const OperatorFamily kFamily([] {
  Register<SvmParams>("SVMOutput", "The data, with the gradient of a one-against-all hinge loss.")
      .Inputs({{"data", "The scores, with the classes along the last axis."},
               {"label", "The right classes."}})
      .InferShape(InferSvmShape)
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) { OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]); })
      .Portable()
      .InplaceOption({0})
      .Gradient({.inputs = {1}, .outputs = {0}}, SvmGradient)
      .DefeatsLossScaling()
      .MixedPrecision(Precision::kSingle);

  RegisterSparsity("IdentityAttachKLSparseReg",
                   "The data. Its gradient gains the slope of the Kullback-Leibler divergence "
                   "between a target and each unit's running mean, which training updates.")
      .Compose([](CompositionCall& call) {
        call.Set(0, Call(kSparsity, {call.input(0), call.input(1)}, call.attrs.text()));
      });

  RegisterSparsity(kSparsity, "IdentityAttachKLSparseReg, keeping the means for its gradient.")
      .Outputs({"output", "mean"}, OneVisibleOutput)
      .Compute(SparsityKernel)
      .Portable()
      .WidenHalves()
      .Gradient({.outputs = {1}}, SparsityGradient);
});

}  // namespace
}  // namespace mxnet
