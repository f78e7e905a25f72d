// What the families of element-wise operators share.
#pragma once

#include <string_view>

#include "kernel/cpu/map.h"
#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet {

template <class Function>
void UnaryKernel(const KernelCall& call) {
  cpu::Map<Function>(call.outputs[0], call.inputs[0]);
}

template <class Function>
void BinaryKernel(const KernelCall& call) {
  cpu::Map<Function>(call.outputs[0], call.inputs[0], call.inputs[1]);
}

template <class Function>
int64_t ElementwiseWork(const Signature& signature) {
  return signature.outputs[0].shape.size() * (Function::kWork + std::ssize(signature.inputs));
}

// Completes the definition of an element-wise operator of one input, but for kernel and gradient.
inline OpDefinition OfOneInput(OpDefinition definition) {
  return definition.Inputs({{"data", "The array."}}).InferShape(SameShapes).Elementwise();
}

template <class Function>
OpDefinition RegisterUnary(std::string_view name, std::string_view doc) {
  return OfOneInput(Register(name, doc))
      .Compute(UnaryKernel<Function>)
      .Work(ElementwiseWork<Function>);
}

// A value of the spec of `like` that holds `number` throughout.
inline Value FullLike(Value like, double number) {
  return Full(*like.builder, like.spec(), number);
}

// Applies one of the operators that take an array and a `scalar`.
inline Value CallWithScalar(std::string_view name, Value value, const TextPiece& scalar) {
  return Call(name, {value}, {{"scalar", scalar}});
}

// The shape of the result of broadcasting, as far as it is known.
Shape BroadcastShapes(const Shape& left, const Shape& right);

}  // namespace mxnet
