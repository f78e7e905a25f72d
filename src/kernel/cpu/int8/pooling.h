// The maximum or the rounded average of each window of uint8 or int8.
#pragma once

#include "kernel/window.h"
#include "ndarray/tensor.h"

namespace mxnet::cpu {

void PoolBytes(const Pooling& pooling, const Tensor& data, const Tensor& output);

}  // namespace mxnet::cpu
