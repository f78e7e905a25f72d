// What a back end needs to run BatchNorm and _batch_norm_gradient.
#pragma once

#include "base/function_ref.h"
#include "kernel/batch_norm.h"
#include "operator/op.h"

namespace mxnet {

// Each runs its operator around a back end's kernel. They need scratch memory.
void RunBatchNorm(const KernelCall& call, FunctionRef<void(const BatchNormForward&)> kernel);
void RunBatchNormGradient(const KernelCall& call,
                          FunctionRef<void(const BatchNormBackward&)> kernel);

}  // namespace mxnet
