// The plain 8-bit convolution. It sums in float64, which is exact.
#pragma once

#include "kernel/int8.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

void Convolve(const Int8Convolution& call, Scratch scratch);

}  // namespace mxnet::cpu
