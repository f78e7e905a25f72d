// What a fused operator gives: floats, or integers with their range.
#pragma once

#include "base/function_ref.h"
#include "executor/fused_layers/chain.h"
#include "operator/quantization/int8.h"
#include "operator/quantization/ranges.h"

namespace mxnet::fused_layers {

struct OutputParams : CalibrationParams {
  bool quantized;
  bool enable_float_output;

  template <class Params>
  static void DeclareQuantized(Fields<Params>& fields) {
    fields.Optional("quantized", &OutputParams::quantized, "False",
                    "Whether the data is 8-bit, and comes with its range.");
  }
  template <class Params>
  static void DeclareFloatOutput(Fields<Params>& fields) {
    fields.Optional("enable_float_output", &OutputParams::enable_float_output, "False",
                    "Whether quantized data gives float32, without a range.");
  }

  bool gives_integers() const { return quantized && !enable_float_output; }
  // Of a quantized call: float32 if that is asked for, or else 8 bits if calibrated, and int32 if
  // not. The activation, if any, decides whether those 8 bits have a sign.
  DType OutputDType(const Link* activation) const;
};

// What a layer multiplies. Only an int32 output asks, since it counts in their step.
struct Products {
  Value step;
  DType left;
  DType right = DType::kInt8;
};
using ProductsOf = FunctionRef<Products()>;

// Sets the outputs of a quantized call from its result in float32.
void SetFromReals(CompositionCall& call, const OutputParams& params, Value reals,
                  ProductsOf products);

// Sets them from a layer whose factors give reals, and its activation, if any. That is one call of
// `run` if the result needs no more than a clamp.
void SetFromLayer(CompositionCall& call, const OutputParams& params, int8::Layer layer,
                  const Link* activation, ProductsOf products,
                  FunctionRef<Value(const int8::Layer&, const int8::Result&)> run);

// The step that MXNet gives a float weight as a whole, once its filters are multiplied by `gain`.
Value StepOfWeight(Value weight, Value gain = {});

}  // namespace mxnet::fused_layers
