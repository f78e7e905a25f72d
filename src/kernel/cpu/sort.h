#pragma once

#include <cstdint>

#include "ndarray/tensor.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// For `input` of shape (outer, size, inner), writes where along the middle axis the first `count`
// elements in order are, as an array of shape (outer, count, inner). Equal elements keep their
// order, and NaN is larger than any number.
void SortedPositions(const Tensor& input, int64_t count, bool ascending, const Scratch& scratch,
                     int64_t* positions);

}  // namespace mxnet::cpu
