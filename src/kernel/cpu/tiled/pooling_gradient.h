// The gradient of float32 max pooling, in either layout.
#pragma once

#include "kernel/window.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

bool SuitsMaxPoolGradient(const Pooling& pooling);

// Adds each of `grad` at the first maximum of its window in `data`, and sets the rest to zero.
void MaxPoolGradient(const Pooling& pooling, const float* grad, const float* data, float* result,
                     Scratch scratch);

}  // namespace mxnet::cpu
