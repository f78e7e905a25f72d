// The tiled kernels of _convolution and its two gradients.
#pragma once

#include "operator/op.h"

namespace mxnet {

bool SuitsTiledForward(const Signature& call);
bool SuitsTiledDataGradient(const Signature& call);
bool SuitsTiledWeightGradient(const Signature& call);
void TiledForward(const KernelCallEx& call);
void TiledDataGradient(const KernelCallEx& call);
void TiledWeightGradient(const KernelCallEx& call);

// Whether every operand is dense float32, and none is empty.
bool HasOnlyFloats(const Signature& call);

}  // namespace mxnet
