// What the compositions and gradient rules of the network operators have in common.
#pragma once

#include "operator/builder.h"

namespace mxnet {

// In the compute type, so that a chain of operators on 16-bit floats rounds only once.
inline Value Widen(Value value) { return Cast(value, ComputeDType(value.dtype())); }
inline Value As(Value value, const ArraySpec& spec) {
  return Cast(Reshape(value, spec.shape), spec.dtype);
}

inline Value Sum(Value value, int axis) {
  return Call("sum", {value}, {{"axis", axis}, {"keepdims", true}});
}
// The places [begin, end) along one axis.
Value Part(Value value, int axis, int64_t begin, int64_t end);
// Of images (count, channels, height, width): a rectangle.
Value PartOfImages(Value images, const Dims& corner, const Dims& size);
Value PadImages(Value images, const Dims& before, const Dims& after);
// The vector 0, 1, ..., count - 1.
Value Count(Builder& builder, int64_t count, DType dtype);

// For a call inside a composition: errors from its kernel then name the composition too.
inline Attr Within(const OpAttrs& outer) { return {"__within__", outer.op().name}; }

// MXNet keeps the working memory of some operators in hidden outputs, which its graph files count.
// Here such outputs, those from `first` on, are empty.
inline int OneVisibleOutput(const OpAttrs& /*attrs*/) { return 1; }
void InferUnusedOutputs(ShapeInference& shapes, int first = 1);
void SetUnusedOutputs(CompositionCall& call, int first);
// Gives `value` the spec of output 0. Any other outputs are unused.
void SetResult(CompositionCall& call, Value value);

// Merges an axis of an input with the same axis of output 0. Both must have a rank.
void ShareAxis(ShapeInference& shapes, int input, int axis);

}  // namespace mxnet
