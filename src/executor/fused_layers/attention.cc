// _sg_mkldnn_selfatt_qk and _sg_mkldnn_selfatt_valatt. Quantized, their inputs end with a range for
// each operand. Neither operand is a weight that could be packed once, so the products are float32.
#include "executor/fused_layers/definition.h"
#include "operator/parameter_text.h"

namespace mxnet::fused_layers {
namespace {

struct AttentionParams : OutputParams {
  int64_t heads;

  static void Declare(Fields<AttentionParams>& fields) {
    fields.Required("heads", &AttentionParams::heads, "The number of attention heads.");
    DeclareQuantized(fields);
    DeclareFloatOutput(fields);
    DeclareCalibration(fields);
  }
};

Chain ChainOf(const OpAttrs& attrs) {
  return {attrs, attrs.op().name.ends_with("qk") ? "_contrib_interleaved_matmul_selfatt_qk"
                                                 : "_contrib_interleaved_matmul_selfatt_valatt"};
}

int CountInputs(const OpAttrs& attrs) {
  const auto& params = attrs.params<AttentionParams>();
  const Chain chain = ChainOf(attrs);
  chain.RequireOnly({});
  int64_t heads = 0;
  Require(ParseValue(TextOf(*chain.layer().attrs, "heads"), heads) && heads == params.heads,
          "heads is ", params.heads, ", but its subgraph has ", heads);
  return chain.num_inputs() * (params.quantized ? 3 : 1);
}

void InferAttentionTypes(TypeInference& types) {
  const auto& params = types.params<AttentionParams>();
  const Chain chain = ChainOf(types.attrs);
  if (!params.quantized) {
    chain.Infer(types);
    return;
  }
  for (int i = 0; i < chain.num_inputs(); ++i) RequireEightBits(types, i);
  InferRanges(types, chain.num_inputs());
  types.SetOutput(0, params.OutputDType(nullptr));
}

void ComposeAttention(CompositionCall& call) {
  const auto& params = call.params<AttentionParams>();
  const Chain chain = ChainOf(call.attrs);
  if (!params.quantized) {
    chain.Expand(call);
    return;
  }
  Values steps;
  Values reals;
  for (const int i : chain.layer().operands) {
    steps.push_back(StepOfInput(call, chain, i));
    reals.push_back(int8::Rescale({call.input(i), steps.back()}, {}));
  }
  const auto products = [&] {  // Queries and keys are both in the first operand.
    const Value last = call.input(chain.num_inputs() - 1);
    return Products{steps[0] * steps.back(), call.input(0).dtype(), last.dtype()};
  };
  SetFromReals(call, params, call.builder().Apply(chain.layer().attrs, reals)[0], products);
}

void Define(std::string_view name, std::string_view doc, std::initializer_list<InputInfo> inputs) {
  DefineFused<AttentionParams, ChainOf>(name, doc)
      .Inputs(inputs, CountInputs)
      .InferType(InferAttentionTypes)
      .Compose(ComposeAttention);
}

const OperatorFamily kFamily([] {
  const InputInfo all = {"queries_keys_values", "Of shape (length, batch, heads * 3 * size)."};
  Define("_sg_mkldnn_selfatt_qk",
         "interleaved_matmul_selfatt_qk, which its subgraph holds. It comes from the JSON of a "
         "fused or quantized model.",
         {all});
  Define("_sg_mkldnn_selfatt_valatt",
         "interleaved_matmul_selfatt_valatt, which its subgraph holds. It comes from the JSON of a "
         "fused or quantized model.",
         {all, {"attention", "The weights: (batch * heads, length, length)."}});
});

}  // namespace
}  // namespace mxnet::fused_layers
