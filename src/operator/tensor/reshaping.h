// Inference for the operators that change an array's shape and leave its elements in order.
#pragma once

#include "operator/inference.h"

namespace mxnet {

// Sets the output's shape, and uses that both sides have the same number of elements.
void SetReshaped(ShapeInference& shapes, const Shape& shape);

// The two sizes that `code` splits an axis of `size` into. One of those given may be -1.
Shape SplitSize(int64_t size, int code, int64_t first, int64_t second);

}  // namespace mxnet
