// What a back end needs to run FullyConnected, dot and batch_dot.
#pragma once

#include "kernel/matrix.h"
#include "operator/op.h"

namespace mxnet {

using FProduct = MatrixProduct (*)(const OpAttrs&, const Shape&, const Shape&);

// Each gives the product that a call computes, from the shapes of its first two inputs.
MatrixProduct FullyConnectedProduct(const OpAttrs& attrs, const Shape& data, const Shape& weight);
MatrixProduct DotProduct(const OpAttrs& attrs, const Shape& left, const Shape& right);
MatrixProduct BatchDotProduct(const OpAttrs& attrs, const Shape& left, const Shape& right);

}  // namespace mxnet
