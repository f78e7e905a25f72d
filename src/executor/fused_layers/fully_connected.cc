// _sg_mkldnn_fully_connected. Quantized, its inputs end with the range of the data. The weight and
// the bias are either float32, or int8 with their ranges after that.
#include "executor/fused_layers/definition.h"

namespace mxnet::fused_layers {
namespace {

struct FullyConnectedParams : OutputParams {
  bool with_eltwise;
  std::optional<bool> channel_wise_quantize;
  bool with_relu;

  static void Declare(Fields<FullyConnectedParams>& fields) {
    using Self = FullyConnectedParams;
    DeclareQuantized(fields);
    DeclareFloatOutput(fields);
    fields.Optional("with_eltwise", &Self::with_eltwise, "False", "Whether an activation follows.");
    DeclareCalibration(fields);
    fields.Optional("channel_wise_quantize", &Self::channel_wise_quantize, "None",
                    "Whether the weight comes as float32, and gets a step for each of its rows.");
    fields.Optional("with_relu", &Self::with_relu, "False", "An older name of with_eltwise.");
  }

  bool has_int8_weights() const { return quantized && !channel_wise_quantize.value_or(false); }
};

enum Input : uint8_t { kData, kWeight, kBias };

Chain ChainOf(const OpAttrs& attrs) { return {attrs, "FullyConnected"}; }

int CountInputs(const OpAttrs& attrs) {
  const auto& params = attrs.params<FullyConnectedParams>();
  const Chain chain = ChainOf(attrs);
  chain.RequireOnly({Role::kActivation});
  chain.RequireAgreement(Role::kActivation, "with_eltwise",
                         params.with_eltwise || params.with_relu);
  if (!params.quantized) return chain.num_inputs();
  Require(chain.num_inputs() == std::ssize(chain.layer().operands),
          "quantized, the data, the weight and the bias must be different variables");
  return params.has_int8_weights() ? 3 * chain.num_inputs() : chain.num_inputs() + 2;
}

void InferDenseTypes(TypeInference& types) {
  const auto& params = types.params<FullyConnectedParams>();
  const Chain chain = ChainOf(types.attrs);
  if (!params.quantized) {
    chain.Infer(types);
    return;
  }
  RequireEightBits(types, kData);
  for (int i = kWeight; i < chain.num_inputs(); ++i) {
    types.SetInput(i, params.has_int8_weights() ? DType::kInt8 : DType::kFloat32);
  }
  InferRanges(types, chain.num_inputs());
  types.SetOutput(0, params.OutputDType(chain.Find(Role::kActivation)));
}

void ComposeDense(CompositionCall& call) {
  const auto& params = call.params<FullyConnectedParams>();
  const Chain chain = ChainOf(call.attrs);
  if (!params.quantized) {
    chain.Expand(call);
    return;
  }
  const auto step_of = [&](Input input) { return StepOfInput(call, chain, input); };
  const Value weight = call.input(kWeight);
  Dims rows = call.output_spec().shape.dims();  // Which shows whether the data is flattened.
  rows.back() = weight.shape()[1];
  int8::Layer layer = {Reshape(call.input(kData), rows), weight, step_of(kData)};
  if (chain.num_inputs() > kBias) layer.shift = call.input(kBias);
  if (params.has_int8_weights()) {
    layer.scale = layer.scale * step_of(kWeight);
    if (layer.shift) layer.shift = Cast(layer.shift, DType::kFloat32) * step_of(kBias);
  }
  const auto products = [&] {
    const Value step = params.has_int8_weights() ? layer.scale : layer.scale * StepOfWeight(weight);
    return Products{step, layer.data.dtype()};
  };
  SetFromLayer(call, params, layer, chain.Find(Role::kActivation), products,
               [](const int8::Layer& scaled, const int8::Result& result) {
                 return int8::Dense(scaled, result);
               });
}

const OperatorFamily kFamily([] {
  DefineFused<FullyConnectedParams, ChainOf>(
      "_sg_mkldnn_fully_connected",
      "A dense layer with the activation after it, which its subgraph holds. It comes from the "
      "JSON of a fused or quantized model.")
      .Inputs({}, CountInputs)
      .VariadicInputs({"data", "The subgraph's variables, and then any ranges."}, "")
      .InferType(InferDenseTypes)
      .Compose(ComposeDense);
});

}  // namespace
}  // namespace mxnet::fused_layers
