// LeakyReLU: the activations that let some of a negative input through.
#include "kernel/cpu/convert.h"
#include "kernel/cpu/random.h"
#include "kernel/math/gelu_gradient.h"
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

// The fixed point of Klambauer et al., "Self-Normalizing Neural Networks" (2017).
constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

enum class Kind : uint8_t { kElu, kGelu, kLeaky, kPrelu, kRrelu, kSelu };

struct LeakyParams {
  Kind act_type;
  double slope;
  double lower_bound;
  double upper_bound;

  static void Declare(Fields<LeakyParams>& fields) {
    fields.Choice("act_type", &LeakyParams::act_type,
                  {"elu", "gelu", "leaky", "prelu", "rrelu", "selu"}, "leaky",
                  "The function. prelu learns its slopes. rrelu draws them in training, takes "
                  "their mean otherwise, and returns them as a second output.");
    fields.Optional("slope", &LeakyParams::slope, "0.25", "The slope of leaky, and alpha of elu.");
    fields.Optional("lower_bound", &LeakyParams::lower_bound, "0.125", "The least slope of rrelu.");
    fields.Optional("upper_bound", &LeakyParams::upper_bound, "0.334",
                    "The greatest slope of rrelu.");
  }
  void Check() const {
    Require(act_type != Kind::kRrelu || lower_bound <= upper_bound, "lower_bound is ", lower_bound,
            ", which is above upper_bound, ", upper_bound);
  }

  double alpha() const { return act_type == Kind::kSelu ? kSeluAlpha : slope; }
  double scale() const { return act_type == Kind::kSelu ? kSeluScale : 1; }
  // Then the output alone gives the gradient, and the input need not be kept.
  bool keeps_sign() const { return act_type == Kind::kLeaky && slope >= 0; }
};

Kind KindOf(const OpAttrs& attrs) { return attrs.params<LeakyParams>().act_type; }

// The shape in which gamma broadcasts against the data. A vector runs along the channels, and
// anything else lines up with the leading axes.
Shape GammaShape(const Shape& gamma, const Shape& data) {
  Dims dims = gamma.dims();
  if (gamma.rank() == 1 && data.rank() > 1) dims.insert(dims.begin(), 1);
  while (std::ssize(dims) < data.rank()) dims.push_back(1);
  return dims;
}

void InferLeakyShape(ShapeInference& shapes) {
  if (KindOf(shapes.attrs) != Kind::kPrelu) {
    SameShapes(shapes);
    return;
  }
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  const Shape& data = shapes.input(0);
  const Shape& gamma = shapes.input(1);
  if (data.rank() > 1 && gamma.rank() <= 1 && !gamma.known()) shapes.SetInput(1, {data[1]});
  if (!data.known() || !gamma.known()) return;
  const Shape aligned = GammaShape(gamma, data);
  bool fits = aligned.rank() == data.rank();
  for (int axis = 0; fits && axis < data.rank(); ++axis) {
    fits = aligned[axis] == 1 || aligned[axis] == data[axis];
  }
  Require(fits, "gamma has shape ", gamma, ", which does not fit data of shape ", data,
          "; expected one slope for each channel");
}

void FillSlopes(const KernelCall& call) {
  const auto& params = call.params<LeakyParams>();
  if (call.is_train) {
    OnDevice<cpu::FillUniform>(call.random, {&params.lower_bound, 1}, {&params.upper_bound, 1},
                               call.outputs[1]);
  } else {
    OnDevice<cpu::Fill>(call.outputs[1],
                        Scalar::Real((params.lower_bound + params.upper_bound) / 2));
  }
}

void LeakyKernel(const KernelCall& call) {
  const auto& params = call.params<LeakyParams>();
  const Tensor& data = call.inputs[0];
  const Tensor& output = call.outputs[0];
  cpu::Constant alpha(params.alpha(), data.dtype);
  switch (params.act_type) {
    case Kind::kElu:
    case Kind::kSelu:
      Map<math::Elu>(output, data, alpha, cpu::Constant(params.scale(), data.dtype));
      break;
    case Kind::kGelu:
      Map<math::Gelu>(output, data);
      break;
    case Kind::kLeaky:
      Map<math::LeakyRelu>(output, data, alpha);
      break;
    case Kind::kPrelu:
      Map<math::LeakyRelu>(output, data,
                           call.inputs[1].Reshaped(GammaShape(call.inputs[1].shape, data.shape)));
      break;
    case Kind::kRrelu:
      FillSlopes(call);
      Map<math::LeakyRelu>(output, data, call.outputs[1]);
      break;
  }
}

Saves LeakySaves(const OpAttrs& attrs) {
  if (attrs.params<LeakyParams>().keeps_sign()) return {.outputs = {0}};
  return {.inputs = Slots::All(), .outputs = {1}};
}

Value ByPositive(Value x, Value where_positive, Value elsewhere) {
  return Call("where", {CallWithScalar("_greater_scalar", x, 0), where_positive, elsewhere});
}

Value NegativePart(Value x) { return CallWithScalar("_minimum_scalar", x, 0); }

void SecondGeluGradient(GradientCall& call) {
  const Value x = call.input(1);
  if (call.needs(0)) call.Set(0, Call("_backward_gelu", {call.grad(), x}));
  if (!call.needs(1)) return;
  const Value square = Call("square", {x});
  const Value density = Call("exp", {square * -0.5}) * (math::kTwoOverSqrtPi * math::kSqrtHalf / 2);
  call.Set(1, call.grad() * call.input(0) * (density * (2 - square)));
}

void PreluGradient(GradientCall& call) {
  const Value x = call.input(0);
  const Value grad = call.grad();
  const Shape aligned = GammaShape(call.input_spec(1).shape, x.shape());
  if (call.needs(0)) call.Set(0, ByPositive(x, grad, grad * Reshape(call.input(1), aligned)));
  if (call.needs(1)) {
    call.Set(1, Reshape(SumTo(grad * NegativePart(x), aligned), call.input_spec(1).shape));
  }
}

void LeakyGradient(GradientCall& call) {
  const auto& params = call.params<LeakyParams>();
  const Value x = params.keeps_sign() ? call.output() : call.input(0);
  Value grad = call.grad();
  switch (params.act_type) {
    case Kind::kElu:
    case Kind::kSelu:
      if (params.scale() != 1) grad = grad * params.scale();
      call.Set(0, ByPositive(x, grad, grad * Call("exp", {NegativePart(x)}) * params.alpha()));
      break;
    case Kind::kGelu:
      call.Set(0, Call("_backward_gelu", {grad, x}));
      break;
    case Kind::kLeaky:
      call.Set(0, ByPositive(x, grad, grad * params.slope));
      break;
    case Kind::kPrelu:
      PreluGradient(call);
      break;
    case Kind::kRrelu:
      call.Set(0, ByPositive(x, grad, grad * call.output(1)));
      break;
  }
}

bool LeakyChannelsLast(ChannelsLastCall& call) {
  if (KindOf(call.attrs) != Kind::kPrelu) return ElementwiseChannelsLast(call);
  const Shape& data = call.input_spec(0).shape;
  if (!call.is_channels_last(0) || call.input_spec(1).shape.rank() != 1) return false;
  Dims along_last(data.rank(), 1);
  along_last.back() = call.input_spec(1).shape[0];
  const Values inputs = {call.channels_last_input(0), Reshape(call.input(1), along_last)};
  call.SetChannelsLast(0, Call("LeakyReLU", inputs, call.attrs.text()));
  return true;
}

PrecisionRule PrecisionOf(const OpAttrs& attrs) {
  const bool is_exponential = KindOf(attrs) == Kind::kElu || KindOf(attrs) == Kind::kSelu;
  return {is_exponential ? Precision::kSingle : Precision::kWidest};
}

const OperatorFamily kFamily([] {
  Register<LeakyParams>("LeakyReLU", "Applies an activation that is not flat below zero.")
      .Aliases({"_npx_leaky_relu"})
      .Inputs({{"data", "The array."},
               {"gamma", "For prelu: the slope of each channel, or one for all.",
                R"(["Constant", {"value": 0.25}])"}},
              [](const OpAttrs& attrs) { return KindOf(attrs) == Kind::kPrelu ? 2 : 1; })
      .Outputs({"output", "mask"}, nullptr,
               [](const OpAttrs& attrs) { return KindOf(attrs) == Kind::kRrelu ? 2 : 1; })
      .InferShape(InferLeakyShape)
      .InferType(SameFloatTypes)
      .Compute(LeakyKernel)
      .Portable()
      .ResourceRequest([](const OpAttrs& attrs) -> Resources {
        return {.random = KindOf(attrs) == Kind::kRrelu};
      })
      .InplaceOption({0})
      .ChannelsLast(LeakyChannelsLast)
      .Gradient(LeakySaves, LeakyGradient)
      .MixedPrecision(PrecisionOf);

  Register("_backward_gelu", "The gradient times the slope of GELU at data.")
      .Inputs({{"grad", "The gradient of the output."}, {"data", "The input of GELU."}})
      .InferShape(SameShapes)
      .InferType(SameFloatTypes)
      .Compute(BinaryKernel<math::GeluGradient>)
      .Portable()
      .Work(ElementwiseWork<math::GeluGradient>)
      .Elementwise()
      .Gradient({.inputs = {0, 1}}, SecondGeluGradient);
});

}  // namespace
}  // namespace mxnet
