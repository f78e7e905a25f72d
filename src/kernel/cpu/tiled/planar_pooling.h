// Pooling of channels-first float32 images, by the rules of cpu::Pool.
#pragma once

#include "kernel/window.h"

namespace mxnet::cpu {

bool SuitsPlanarPooling(const Pooling& pooling);
void PoolPlanes(const Pooling& pooling, const float* data, float* output);

}  // namespace mxnet::cpu
