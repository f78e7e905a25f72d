// Pieces of the rules for shapes and dtypes that several families use.
#pragma once

#include <string_view>

#include "operator/inference.h"

namespace mxnet {

// For an operator whose first output has the shape of its data, input 0. Returns that shape.
const Shape& InferDataShape(ShapeInference& shapes, int least_rank);
// Applies the rule of another operator, of one output, to as many of the first inputs as it takes.
void InferShapeAs(ShapeInference& shapes, std::string_view name, Attrs attrs);

// Throws if the dtype is known, and is not a floating-point one.
void RequireFloat(DType dtype);
// The dtype holds every integer from 0 to this one, and so can count that far.
int64_t LargestIndex(DType dtype);

}  // namespace mxnet
