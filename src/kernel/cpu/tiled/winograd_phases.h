// A convolution of stride s equals one of stride 1 whose pixels each hold s x s of the original
// ones as channels, and whose filters have 1 / s of the taps along each axis. Winograd can take
// that.
#pragma once

#include "kernel/cpu/tiled/filters.h"
#include "kernel/window.h"

namespace mxnet::cpu {

inline bool IsStrided(const Convolution& convolution) {
  return convolution.axes[1].stride > 1 || convolution.axes[2].stride > 1;
}

// For two axes without dilation. Unless its strides are 1 already, the result needs no padding.
Convolution Unstrided(const Convolution& convolution);

// The operands of that convolution, both channels-last.
void UnstrideImages(const Convolution& convolution, const float* images, float* result);
void UnstrideFilters(const Convolution& convolution, const FilterLayout& layout,
                     const float* weight, float* result);

}  // namespace mxnet::cpu
