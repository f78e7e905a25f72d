// Batch normalisation of float32 and float64.
#pragma once

#include "kernel/batch_norm.h"

namespace mxnet::cpu {

void BatchNorm(const BatchNormForward& call);
void BatchNormGradient(const BatchNormBackward& call);

}  // namespace mxnet::cpu
