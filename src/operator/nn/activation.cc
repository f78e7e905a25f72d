// The activations that have no parameters to learn.
#include <array>

#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

void ReluGradient(GradientCall& call) {
  call.Set(0, Call("_backward_relu", {call.grad(), call.output()}));
}

void SigmoidGradient(GradientCall& call) {
  call.Set(0, call.grad() * (call.output() * (1 - call.output())));
}

void TanhGradient(GradientCall& call) {
  call.Set(0, call.grad() * (1 - Call("square", {call.output()})));
}

void SoftReluGradient(GradientCall& call) {
  call.Set(0, call.grad() * Call("sigmoid", {call.input(0)}));
}

void SoftSignGradient(GradientCall& call) {
  call.Set(0, call.grad() / Call("square", {1 + Call("abs", {call.input(0)})}));
}

struct Function {
  FCompute compute;
  FWork work;
  Saves saves;
  FGradient gradient;
};

template <class Scalar>
constexpr Function FunctionOf(Saves saves, FGradient gradient) {
  return {UnaryKernel<Scalar>, ElementwiseWork<Scalar>, saves, gradient};
}

// A function that saves only its output can overwrite its input, even in training.
constexpr Function kRelu = FunctionOf<math::Relu>({.outputs = {0}}, ReluGradient);
constexpr Function kSigmoid = FunctionOf<math::Sigmoid>({.outputs = {0}}, SigmoidGradient);
constexpr Function kSoftRelu = FunctionOf<math::SoftRelu>({.inputs = {0}}, SoftReluGradient);
constexpr Function kSoftSign = FunctionOf<math::SoftSign>({.inputs = {0}}, SoftSignGradient);
constexpr Function kTanh = FunctionOf<math::Tanh>({.outputs = {0}}, TanhGradient);

struct ActivationParams {
  enum class Type : uint8_t {};  // An index into kFunctions.
  static constexpr std::array kFunctions = {kRelu, kSigmoid, kSoftRelu, kSoftSign, kTanh};

  Type act_type;

  static void Declare(Fields<ActivationParams>& fields) {
    fields.Choice("act_type", &ActivationParams::act_type,
                  {"relu", "sigmoid", "softrelu", "softsign", "tanh"}, nullptr,
                  "The function. softrelu is log(1 + exp(data)).");
  }
};

const Function& Chosen(const OpAttrs& attrs) {
  const auto index = static_cast<size_t>(attrs.params<ActivationParams>().act_type);
  return ActivationParams::kFunctions[index];
}

PrecisionRule PrecisionOf(const OpAttrs& attrs) {
  return {Chosen(attrs).gradient == SoftReluGradient ? Precision::kSingle : Precision::kWidest};
}

struct HardSigmoidParams {
  double alpha;
  double beta;

  static void Declare(Fields<HardSigmoidParams>& fields) {
    fields.Optional("alpha", &HardSigmoidParams::alpha, "0.2", "The slope.");
    fields.Optional("beta", &HardSigmoidParams::beta, "0.5", "The value at 0.");
  }
};

void HardSigmoidKernel(const KernelCall& call) {
  const auto& params = call.params<HardSigmoidParams>();
  const Tensor& output = call.outputs[0];
  Map<math::HardSigmoid>(output, call.inputs[0], cpu::Constant(params.alpha, output.dtype),
                         cpu::Constant(params.beta, output.dtype));
}

// The slope is alpha where the result is strictly between 0 and 1. A 16-bit output cannot tell.
void HardSigmoidGradient(GradientCall& call) {
  const Value x = call.input(0);
  const Value y = Call("hard_sigmoid", {Cast(x, ComputeDType(x.dtype()))}, call.attrs.text());
  const Value is_inside = CallWithScalar("_greater_scalar", y * (1 - y), 0);
  call.Set(0, call.grad() * Cast(is_inside * call.params<HardSigmoidParams>().alpha, x.dtype()));
}

void Define(Names names, std::string_view doc, const Function& function) {
  OfOneInput(RegisterNames(names, doc))
      .Compute(function.compute)
      .Portable()
      .Work(function.work)
      .Gradient(function.saves, function.gradient);
}

const OperatorFamily kFamily([] {
  Define({"relu", "_sparse_relu"}, "max(data, 0).", kRelu);
  Define({"sigmoid", "_sparse_sigmoid"}, "1 / (1 + exp(-data)).", kSigmoid);
  Define({"softsign"}, "data / (1 + abs(data)).", kSoftSign);
  Define({"tanh", "_sparse_tanh"}, "The hyperbolic tangent.", kTanh);

  OfOneInput(Register<ActivationParams>("Activation", "Applies an activation function."))
      .Aliases({"_npx_activation"})
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) { Chosen(call.attrs).compute(call); })
      .Portable()
      .Work([](const Signature& signature) { return Chosen(signature.attrs).work(signature); })
      .Gradient([](const OpAttrs& attrs) { return Chosen(attrs).saves; },
                [](GradientCall& call) { Chosen(call.attrs).gradient(call); })
      .MixedPrecision(PrecisionOf);

  Register("_backward_relu", "The gradient where the output of relu is positive, else 0.")
      .Inputs({{"grad", "The gradient of the output."}, {"output", "The output of relu."}})
      .InferShape(SameShapes)
      .Compute(BinaryKernel<math::ReluGradient>)
      .Portable()
      .Elementwise()
      .Gradient({.inputs = {1}}, [](GradientCall& call) {
        if (call.needs(0)) call.Set(0, Call("_backward_relu", {call.grad(), call.input(1)}));
      });

  OfOneInput(Register<HardSigmoidParams>("hard_sigmoid", "clip(alpha * data + beta, 0, 1)."))
      .InferType(SameFloatTypes)
      .Compute(HardSigmoidKernel)
      .Portable()
      .Gradient({.inputs = {0}}, HardSigmoidGradient);
});

}  // namespace
}  // namespace mxnet
