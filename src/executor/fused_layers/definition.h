// What the registrations of MXNet's fused operators share.
#pragma once

#include "executor/fused_layers/output.h"
#include "operator/registry.h"

namespace mxnet::fused_layers {

// Leaves the inputs, the dtypes and the composition to the caller. Unless it names them otherwise,
// the ranges are those of the chain's inputs, in order.
template <class Params, Chain (*kChainOf)(const OpAttrs&)>
OpDefinition DefineFused(std::string_view name, std::string_view doc) {
  const FName input_name = [](const OpAttrs& attrs, int index) {
    const Chain chain = kChainOf(attrs);
    const int end = index - chain.num_inputs();
    if (end < 0) return chain.InputName(index);
    return Text(end % 2 == 0 ? "min_" : "max_", chain.InputName(end / 2));
  };
  return Register<Params>(name, doc)
      .Outputs({"output", "min_output", "max_output"}, nullptr,
               [](const OpAttrs& attrs) { return attrs.params<Params>().gives_integers() ? 3 : 1; })
      .Names(input_name, nullptr)
      .TakesSubgraphs(1)
      .InferShape([](ShapeInference& shapes) {
        const Chain chain = kChainOf(shapes.attrs);
        chain.Infer(shapes);
        InferRanges(shapes, chain.num_inputs());
      })
      .MixedPrecision(Precision::kSingle);
}

// By the ranges in that order.
inline Value StepOfInput(const CompositionCall& call, const Chain& chain, int input) {
  return StepOf(InputRange(call, chain.num_inputs() + (2 * input)), call.input(input).dtype());
}

}  // namespace mxnet::fused_layers
