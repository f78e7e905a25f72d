// FullyConnected, dot and batch_dot on our own vector kernels.
#pragma once

#include "kernel/matrix.h"
#include "operator/op.h"

namespace mxnet {

// Whether the kernels beat the libraries on a product of float32 arrays. `keeps_right` says that
// the right matrix is packed once for many calls.
bool SuitsTiledProduct(const MatrixProduct& product, bool keeps_right);

}  // namespace mxnet
