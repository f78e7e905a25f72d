// Convolutions and matrix products, straight from their definitions.
#pragma once

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/window.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// For channels-last images and one group. `packed` has the filters in RowOrder::kByTap.
// `skips_zeros` is the answer of ShouldSkipZeros.
void ConvolveDirectly(const Convolution& convolution, const float* data, const float* packed,
                      bool skips_zeros, const Epilogue& epilogue, float* output, Scratch scratch);

// A matrix product is a convolution of one-pixel images.
inline Convolution AsConvolution(int64_t rows, int64_t depth, int64_t columns) {
  return {{.batch = rows, .channels = depth, .channels_last = true}, columns};
}

}  // namespace mxnet::cpu
