// The operators of mx.np are compositions of the others. Most are one function of their inputs,
// which also gives their shapes:
//
//   Values Trace(const Parts& call) { return {Call("sum", {Diagonal(call.input(0))})}; }
//   ByParts<Trace>(Register<TraceParams>("_np_trace", "...")).Inputs(...);
#pragma once

#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet::numpy {

struct Parts : WithAttrs {
  Builder& builder;
  std::span<const Value> inputs;

  Value input(int index) const { return inputs[index]; }
};

// Returns every output. Its checks are the operator's.
using FParts = Values (*)(const Parts&);

// Once the inputs' shapes are known, goes through the parts without running them. The dtypes are
// not known then, so every input counts as float32.
void InferShapeByParts(ShapeInference& shapes, FParts parts);

// Converts each output to the dtype that was inferred for it.
void ComposeByParts(CompositionCall& call, FParts parts);

// An operator that is called often should then give InferShape a rule of its own, which is quicker.
template <FParts kParts>
OpDefinition ByParts(OpDefinition definition) {
  return definition.InferShape([](ShapeInference& shapes) { InferShapeByParts(shapes, kParts); })
      .Compose([](CompositionCall& call) { ComposeByParts(call, kParts); });
}

}  // namespace mxnet::numpy
