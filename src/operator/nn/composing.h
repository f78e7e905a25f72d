// What the compositions and gradient rules of the network operators have in common.
#pragma once

#include "operator/shorthands.h"

namespace mxnet {

// Of images (count, channels, height, width): a rectangle.
Value PartOfImages(Value images, const Dims& corner, const Dims& size);
Value PadImages(Value images, const Dims& before, const Dims& after);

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
