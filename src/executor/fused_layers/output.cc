#include "executor/fused_layers/output.h"

#include <cmath>

#include "executor/passes/fusion.h"
#include "operator/parameter_text.h"

namespace mxnet::fused_layers {
namespace {

// The clamp that does the work of an activation, if one does.
std::optional<int8::Result> ClampOf(const Link* activation) {
  if (activation == nullptr) return int8::Result();
  const auto bounds = BoundsOf({activation->attrs, {}, {}});
  if (!bounds) return std::nullopt;
  return int8::Result{.low = bounds->first, .high = bounds->second};
}

bool IsNeverNegative(const Link* activation) {
  if (const auto clamp = ClampOf(activation)) return clamp->low >= 0;
  const std::string_view op = activation->attrs->op().name;
  if (op != "Activation") return op != "LeakyReLU" && op != "clip";
  const std::string_view function = TextOf(*activation->attrs, "act_type");
  return function == "sigmoid" || function == "softrelu";
}

// 1 / step of the calibrated range. It is 0 for (0, 0), which holds only zeros.
double CalibratedGain(const OutputParams& params, DType dtype) {
  const double magnitude =
      std::fmax(-params.min_calib_range.value_or(0), params.max_calib_range.value_or(0));
  const double gain = LevelsOf(dtype) / magnitude;
  return std::abs(gain) <= std::numeric_limits<float>::max() ? gain : 0;
}

Value Constant(Builder& builder, double value) {
  return Full(builder, {{1}, DType::kFloat32}, value);
}

Value LargestMagnitude(Value values) { return Reshape(Call("max", {Call("abs", {values})}), {1}); }

}  // namespace

DType OutputParams::OutputDType(const Link* activation) const {
  if (enable_float_output) return DType::kFloat32;
  if (!is_calibrated()) return DType::kInt32;
  return IsNeverNegative(activation) ? DType::kUint8 : DType::kInt8;
}

void SetFromReals(CompositionCall& call, const OutputParams& params, Value reals,
                  ProductsOf products) {
  const DType dtype = call.output_spec().dtype;
  if (!params.gives_integers()) {
    call.Set(0, reals);
  } else if (params.is_calibrated()) {
    const Value gain = Constant(call.builder(), CalibratedGain(params, dtype));
    SetQuantized(call, int8::Rescale({reals, gain}, {dtype}),
                 params.CalibratedRange(call.builder()));
  } else {
    auto [step, left, right] = products();
    // Beside faint data, a bias or a residual would not fit in that step.
    if (reals.shape().size() > 0) {
      step = Call("_maximum", {step, LargestMagnitude(reals) / LevelsOf(dtype)});
    }
    SetQuantized(call, int8::Rescale({reals, InverseOf(step)}, {dtype}),
                 RangeOfProducts(step, left, right));
  }
}

void SetFromLayer(CompositionCall& call, const OutputParams& params, int8::Layer layer,
                  const Link* activation, ProductsOf products,
                  FunctionRef<Value(const int8::Layer&, const int8::Result&)> run) {
  const std::optional<int8::Result> clamp = ClampOf(activation);
  const DType dtype = call.output_spec().dtype;
  if (clamp && params.gives_integers() && params.is_calibrated()) {
    const double gain = CalibratedGain(params, dtype);
    for (Value* factor : {&layer.scale, &layer.shift, &layer.residual.factor}) {
      if (*factor) *factor = *factor * gain;
    }
    const auto scaled = [&](double bound) { return std::isinf(bound) ? bound : bound * gain; };
    SetQuantized(call, run(layer, {dtype, scaled(clamp->low), scaled(clamp->high)}),
                 params.CalibratedRange(call.builder()));
    return;
  }
  Value reals;
  if (layer.residual.values && !params.is_calibrated()) {
    // Its factor follows the data, which the layer's kernel cannot.
    const int8::Scaled residual = std::exchange(layer.residual, {});
    reals = int8::Rescale({run(layer, {}), Constant(call.builder(), 1)}, residual,
                          clamp.value_or(int8::Result()));
  } else {
    reals = run(layer, clamp.value_or(int8::Result()));
  }
  if (!clamp) reals = call.builder().Apply(activation->attrs, Values{reals})[0];
  SetFromReals(call, params, reals, products);
}

Value StepOfWeight(Value weight, Value gain) {
  if (gain) {
    Dims along_filters(weight.shape().rank(), 1);
    along_filters[0] = weight.shape()[0];
    weight = weight * Reshape(gain, along_filters);
  }
  return LargestMagnitude(weight) / LevelsOf(DType::kInt8);
}

}  // namespace mxnet::fused_layers
