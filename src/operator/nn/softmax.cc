// softmax, softmin, log_softmax and SoftmaxActivation.
#include "kernel/cpu/softmax.h"

#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/pullback.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

enum class Kind : uint8_t { kSoftmax, kSoftmin, kLogSoftmax };

struct SoftmaxParams {
  int64_t axis;
  std::optional<double> temperature;
  std::optional<DType> dtype;
  std::optional<bool> use_length;

  static void Declare(Fields<SoftmaxParams>& fields) {
    fields.Optional("axis", &SoftmaxParams::axis, "-1", "The axis to normalise along.");
    fields.Optional("temperature", &SoftmaxParams::temperature, "None", "Divides the data first.");
    fields.Optional("dtype", &SoftmaxParams::dtype, "None",
                    "The element type of the result. By default, that of the data.");
    fields.Optional("use_length", &SoftmaxParams::use_length, "False",
                    "Whether there is a length input. Only softmax takes one.");
  }
  void Check() const { Require(temperature != 0.0, "temperature is 0"); }
  double Scale(Kind kind) const {
    return (kind == Kind::kSoftmin ? -1 : 1) / temperature.value_or(1);
  }
};

struct ActivationParams {
  enum class Mode : uint8_t { kInstance, kChannel };

  Mode mode;

  static void Declare(Fields<ActivationParams>& fields) {
    fields.Choice("mode", &ActivationParams::mode, {"instance", "channel"}, "instance",
                  "Whether to normalise along the last axis, or along axis 1.");
  }
  int axis() const { return mode == Mode::kChannel ? 1 : -1; }
};

int CountInputs(const OpAttrs& attrs) {
  return attrs.params<SoftmaxParams>().use_length == true ? 2 : 1;
}

int RefuseLength(const OpAttrs& attrs) {
  Require(CountInputs(attrs) == 1, "use_length is True, but only softmax takes a length");
  return 1;
}

void InferSoftmaxShape(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  const Shape& data = shapes.input(0);
  if (!data.has_rank()) return;
  // An array without axes is a line of one, unless it is given a length.
  const int rank = data.rank() == 0 && shapes.num_inputs() == 1 ? 1 : data.rank();
  const int axis = NormalizeAxis(shapes.params<SoftmaxParams>().axis, rank);
  if (shapes.num_inputs() == 1) return;
  Dims lines = data.dims();
  lines.erase(lines.begin() + axis);
  if (lines.empty()) lines.push_back(1);
  shapes.SetInput(1, lines);
}

void InferSoftmaxType(TypeInference& types) {
  const std::optional<DType> dtype = types.params<SoftmaxParams>().dtype;
  types.SetOutput(0, dtype.value_or(types.input(0)));
  if (!dtype) types.SetInput(0, types.output());
  for (const DType real : {types.input(0), types.output()}) {
    RequireFloat(real);
  }
  if (types.num_inputs() > 1) {
    Require(!IsFloat(types.input(1)), "length has dtype ", types.input(1), "; expected integers");
  }
}

template <Kind kKind>
void SoftmaxKernel(const KernelCall& call) {
  const auto& params = call.params<SoftmaxParams>();
  const Tensor& data = call.inputs[0];
  const Tensor& output = call.outputs[0];
  const AxisView view = AxisView::Of(data.shape.rank() == 0 ? Shape{1} : data.shape, params.axis);
  cpu::SoftmaxOptions options = {params.Scale(kKind), kKind == Kind::kLogSoftmax};
  storage::Buffer lengths;
  if (call.inputs.size() > 1) {
    lengths = call.scratch.Take<int64_t>(call.inputs[1].size());
    OnDevice<cpu::Copy>(call.inputs[1], {lengths.data(), call.inputs[1].shape, DType::kInt64});
    options.lengths = lengths.data<int64_t>();
  }
  if (data.dtype == output.dtype || IsOnGpu()) {
    OnDevice<cpu::Softmax>(view, options, data, output);
    return;
  }
  const storage::Buffer room = call.scratch.Take<double>(data.size());
  const Tensor wide = {room.data(), data.shape, DType::kFloat64};
  cpu::Copy(data, wide);
  cpu::Softmax(view, options, wide, wide);
  cpu::Copy(wide, output);
}

struct GradientParams {
  bool logarithm;
  int64_t axis;
  double scale;

  static void Declare(Fields<GradientParams>& fields) {
    fields.Required("logarithm", &GradientParams::logarithm, "Whether it is that of log_softmax.");
    fields.Optional("axis", &GradientParams::axis, "-1", "The axis that was normalised along.");
    fields.Optional("scale", &GradientParams::scale, "1", "What the data was multiplied by.");
  }
};

Value ComposedGradient(Value grad, Value output, int64_t axis, bool logarithm) {
  Shape lines = output.shape();
  lines[NormalizeAxis(axis, lines.rank())] = 1;
  return logarithm ? grad - (Call("exp", {output}) * SumTo(grad, lines))
                   : output * (grad - SumTo(grad * output, lines));
}

void SecondGradient(GradientCall& call) {
  const auto& params = call.params<GradientParams>();
  const auto gradient = [&](const Values& inputs) -> Values {
    const Value result = ComposedGradient(inputs[0], inputs[1], params.axis, params.logarithm);
    return {params.scale == 1 ? result : result * params.scale};
  };
  const Values grads = Pullback(gradient, {call.input(0), call.input(1)}, {call.grad()});
  for (const int input : {0, 1}) call.Set(input, grads[input]);
}

template <Kind kKind>
void SoftmaxGradient(GradientCall& call) {
  const auto& params = call.params<SoftmaxParams>();
  const bool logarithm = kKind == Kind::kLogSoftmax;
  if (call.input_spec(0).shape.rank() == 0) return;  // The result is a constant.
  // A GPU does it all in one pass, and a CPU is faster with whole-array operators.
  if (call.builder().processor() == DeviceType::kGpu &&
      call.input_spec(0).dtype == call.output_spec().dtype) {
    call.Set(
        0, Call("_softmax_gradient", {call.grad(), call.output()},
                {{"logarithm", logarithm}, {"axis", params.axis}, {"scale", params.Scale(kKind)}}));
    return;
  }
  const DType wide = ComputeDType(call.output_spec().dtype);
  const Value grad = Cast(call.grad(), wide);
  const Value output = Cast(call.output(), wide);
  const int axis = NormalizeAxis(params.axis, output.shape().rank());
  Value result = axis == output.shape().rank() - 1
                     ? Call("_softmax_gradient", {grad, output}, {{"logarithm", logarithm}})
                     : ComposedGradient(grad, output, axis, logarithm);
  if (params.Scale(kKind) != 1) result = result * params.Scale(kKind);
  call.Set(0, Cast(result, call.input_spec(0).dtype));
}

template <Kind kKind>
OpDefinition RegisterSoftmax(std::string_view name, std::string_view doc) {
  return Register<SoftmaxParams>(name, doc)
      .Inputs({{"data", "The scores."}}, RefuseLength)
      .InferShape(InferSoftmaxShape)
      .InferType(InferSoftmaxType)
      .Compute(SoftmaxKernel<kKind>)
      .Portable({.takes_halves = true})
      .WidenHalves()
      .ResourceRequest(NeedsScratch)
      .InplaceOption({0})
      .Work([](const Signature& call) { return 8 * call.inputs[0].shape.size(); })
      .Gradient({.outputs = {0}}, SoftmaxGradient<kKind>)
      .MixedPrecision(Precision::kSingle);
}

void InferActivationShape(ShapeInference& shapes) {
  SameShapes(shapes);
  if (shapes.output().has_rank()) {
    NormalizeAxis(shapes.params<ActivationParams>().axis(), shapes.output().rank());
  }
}

void ComposeActivation(CompositionCall& call) {
  call.Set(0, Call("softmax", {call.input(0)}, {{"axis", call.params<ActivationParams>().axis()}}));
}

const OperatorFamily kFamily([] {
  RegisterSoftmax<Kind::kSoftmax>("softmax", "exp(data), scaled to sum to 1 along an axis.")
      .Aliases({"_npx_softmax"})
      .Inputs({{"data", "The scores."},
               {"length", "How many scores count in each line along the axis. The rest give 0."}},
              CountInputs);
  RegisterSoftmax<Kind::kSoftmin>("softmin", "The softmax of -data.");
  RegisterSoftmax<Kind::kLogSoftmax>("log_softmax", "The logarithm of softmax, without underflow.")
      .Aliases({"_npx_log_softmax"});

  Register<GradientParams>("_softmax_gradient", "The gradient of softmax.")
      .Inputs({{"grad", "The gradient of the output."}, {"output", "The output of softmax."}})
      .InferShape([](ShapeInference& shapes) {
        SameShapes(shapes);
        Require(shapes.output().rank() != 0, "the arrays have no axes");
        if (shapes.output().has_rank()) {
          NormalizeAxis(shapes.params<GradientParams>().axis, shapes.output().rank());
        }
      })
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        const auto& params = call.params<GradientParams>();
        OnDevice<cpu::SoftmaxGradient>(AxisView::Of(call.inputs[0].shape, params.axis),
                                       {params.scale, params.logarithm}, call.inputs[0],
                                       call.inputs[1], call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .WidenHalves()
      .InplaceOption({0, 1})
      .Gradient({.inputs = {0, 1}}, SecondGradient);

  Register<ActivationParams>("SoftmaxActivation", "An older form of softmax.")
      .Inputs({{"data", "The scores."}})
      .InferShape(InferActivationShape)
      .InferType(SameFloatTypes)
      .Compose(ComposeActivation)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet
