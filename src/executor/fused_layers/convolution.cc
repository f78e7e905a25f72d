// _sg_mkldnn_conv. Quantized, its weights stay float32, and the inputs end with the range of the
// data and then that of the sum's other term.
#include <algorithm>

#include "executor/fused_layers/definition.h"
#include "operator/nn/batch_norm_params.h"
#include "operator/parameter_text.h"

namespace mxnet::fused_layers {
namespace {

struct ConvParams : OutputParams {
  bool with_bn;
  bool with_act;
  bool with_sum;
  bool with_postsum_act;
  bool with_relu;
  bool with_postsum_relu;

  static void Declare(Fields<ConvParams>& fields) {
    fields.Optional("with_bn", &ConvParams::with_bn, "False", "Whether a BatchNorm follows.");
    fields.Optional("with_act", &ConvParams::with_act, "False",
                    "Whether an activation follows, without a sum.");
    fields.Optional("with_sum", &ConvParams::with_sum, "False", "Whether a sum follows.");
    fields.Optional("with_postsum_act", &ConvParams::with_postsum_act, "False",
                    "Whether an activation follows the sum.");
    DeclareQuantized(fields);
    DeclareCalibration(fields);
    fields.Optional("with_relu", &ConvParams::with_relu, "False", "An older name of with_act.");
    fields.Optional("with_postsum_relu", &ConvParams::with_postsum_relu, "False",
                    "An older name of with_postsum_act.");
  }
};

enum BatchNormOperand : uint8_t { kGamma = 1, kBeta, kMean, kVariance };

Chain ChainOf(const OpAttrs& attrs) { return {attrs, "Convolution"}; }

// The input that is added to the result, if there is one.
std::optional<int> AddendOf(const Chain& chain) {
  const Link* sum = chain.Find(Role::kSum);
  if (sum == nullptr) return std::nullopt;
  const int addend = std::ranges::max(sum->operands);
  return addend != Link::kPrevious ? std::optional(addend) : std::nullopt;
}

int CountInputs(const OpAttrs& attrs) {
  const auto& params = attrs.params<ConvParams>();
  const Chain chain = ChainOf(attrs);
  const bool acts = params.with_act || params.with_relu;
  const bool acts_after_sum = params.with_postsum_act || params.with_postsum_relu;
  chain.RequireAgreement(Role::kBatchNorm, "with_bn", params.with_bn);
  chain.RequireAgreement(Role::kSum, "with_sum", params.with_sum);
  Require(!(params.with_sum ? acts : acts_after_sum),
          "an activation must be with_postsum_act after a sum, and with_act otherwise");
  chain.RequireAgreement(Role::kActivation, params.with_sum ? "with_postsum_act" : "with_act",
                         acts || acts_after_sum);
  if (!params.quantized) return chain.num_inputs();
  Require(!params.with_sum || AddendOf(chain), "a quantized sum must add one of the inputs");
  return chain.num_inputs() + (params.with_sum ? 4 : 2);
}

std::string InputName(const OpAttrs& attrs, int index) {
  const Chain chain = ChainOf(attrs);
  if (const int end = index - chain.num_inputs(); end >= 0) {
    return Text(end < 2 ? "data" : "sum", end % 2 == 0 ? "_min" : "_max");
  }
  return chain.InputName(index);
}

std::string OutputName(const OpAttrs& /*attrs*/, int index) {
  return index == 0 ? "output" : index == 1 ? "output_min" : "output_max";
}

Indices MovingStatistics(const OpAttrs& attrs) {
  const Chain chain = ChainOf(attrs);
  const Link* norm = chain.Find(Role::kBatchNorm);
  return norm != nullptr ? Indices{norm->operands[kMean], norm->operands[kVariance]} : Indices();
}

void InferConvTypes(TypeInference& types) {
  const auto& params = types.params<ConvParams>();
  const Chain chain = ChainOf(types.attrs);
  if (!params.quantized) {
    chain.Infer(types);
    return;
  }
  for (int i = 0; i < chain.num_inputs(); ++i) {
    if (i == 0 || i == AddendOf(chain)) {
      RequireEightBits(types, i);
    } else {
      types.SetInput(i, DType::kFloat32);
    }
  }
  InferRanges(types, chain.num_inputs());
  types.SetOutput(0, params.OutputDType(chain.Find(Role::kActivation)));
}

// What the bias and the BatchNorm do to each filter's sum: sum * gain + shift. Either may be null.
struct Affine {
  Value gain = {};
  Value shift = {};
};

Affine FoldedAffine(const CompositionCall& call, const Chain& chain) {
  const Link& layer = chain.layer();
  const Value bias = layer.operands.size() > 2 ? call.input(layer.operands[2]) : Value();
  const Link* norm = chain.Find(Role::kBatchNorm);
  if (norm == nullptr) return {.shift = bias};

  const auto& params = norm->attrs->params<BatchNormParams>();
  const int rank = call.input(0).shape().rank();
  const int channels = TextOf(*layer.attrs, "layout").ends_with('C') ? rank - 1 : 1;
  Require(NormalizeAxis(params.axis, rank) == channels, norm->name, " normalizes axis ",
          params.axis, "; quantized, it must be that of the channels, which is ", channels);
  const auto input = [&](BatchNormOperand operand) { return call.input(norm->operands[operand]); };
  Value gain = Call("rsqrt", {input(kVariance) + params.eps});
  if (!params.fix_gamma) gain = gain * input(kGamma);
  return {gain, input(kBeta) + ((bias ? bias - input(kMean) : -input(kMean)) * gain)};
}

void ComposeConv(CompositionCall& call) {
  const auto& params = call.params<ConvParams>();
  const Chain chain = ChainOf(call.attrs);
  if (!params.quantized) {
    chain.Expand(call);
    return;
  }
  const Value data = call.input(0);
  const Value weight = call.input(chain.layer().operands[1]);
  const Value step = StepOfInput(call, chain, 0);
  const Affine affine = FoldedAffine(call, chain);
  int8::Layer layer = {data, weight, affine.gain ? affine.gain * step : step, affine.shift};
  if (const std::optional<int> addend = AddendOf(chain)) {
    const Value values = call.input(*addend);
    layer.residual = {values, StepOf(InputRange(call, chain.num_inputs() + 2), values.dtype())};
  }
  SetFromLayer(
      call, params, layer, chain.Find(Role::kActivation),
      [&] { return Products{step * StepOfWeight(weight, affine.gain), data.dtype()}; },
      [&](const int8::Layer& scaled, const int8::Result& result) {
        return int8::Convolve(scaled, chain.layer().attrs->text(), result);
      });
}

const OperatorFamily kFamily([] {
  DefineFused<ConvParams, ChainOf>(
      "_sg_mkldnn_conv",
      "A convolution with the BatchNorm, sum and activation after it, which its subgraph holds. It "
      "comes from the JSON of a fused or quantized model.")
      .Inputs({}, CountInputs)
      .VariadicInputs({"data", "The subgraph's variables, and then any ranges."}, "")
      .Names(InputName, OutputName)
      .InferType(InferConvTypes)
      .Compose(ComposeConv)
      .MutateInputsInTraining(MovingStatistics);  // Which makes them auxiliary states.
});

}  // namespace
}  // namespace mxnet::fused_layers
