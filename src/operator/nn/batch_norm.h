// What a back end needs to run BatchNorm and _batch_norm_gradient.
#pragma once

#include "base/function_ref.h"
#include "kernel/batch_norm.h"
#include "operator/op.h"

namespace mxnet {

// Places among the inputs and outputs of BatchNorm.
namespace batch_norm_places {
constexpr int kData = 0;
constexpr int kGamma = 1;
constexpr int kBeta = 2;
constexpr int kMovingMean = 3;
constexpr int kMovingVariance = 4;
constexpr int kMean = 1;
constexpr int kInverseStd = 2;
}  // namespace batch_norm_places

// Runs BatchNorm around a back end's kernel. It needs scratch memory.
void RunBatchNorm(const KernelCall& call, FunctionRef<void(const BatchNormForward&)> kernel);

BatchNormBackward BatchNormBackwardOf(const KernelCall& call);

// Whether this call of BatchNorm only scales and shifts the last axis, by its moving statistics.
bool IsFixedOnLastAxis(const OpAttrs& attrs, const Shape& data, bool is_train);

}  // namespace mxnet
