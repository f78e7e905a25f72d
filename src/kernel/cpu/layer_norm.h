// LayerNorm of float32 and float64, along the last axis. Each line is read from memory once.
#pragma once

#include <span>

#include "ndarray/tensor.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// From data, gamma and beta to the output, the means and the deviations. The output may be the same
// memory as the data.
void LayerNorm(double eps, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

// From the output's gradient, data and gamma to the gradients of data, gamma and beta. The first
// of each may be the same memory.
void LayerNormGradient(double eps, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                       Scratch scratch);

}  // namespace mxnet::cpu
