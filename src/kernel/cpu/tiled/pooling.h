// Pooling of float32 images, by the rules of cpu::Pool.
#pragma once

#include "kernel/window.h"

namespace mxnet::tiled {

bool SuitsPooling(const Pooling& pooling);
void Pool(const Pooling& pooling, const float* data, float* output);

}  // namespace mxnet::tiled
