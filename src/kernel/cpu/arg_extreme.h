// Finding where the largest or smallest value is.
#pragma once

#include <cstdint>

#include "ndarray/tensor.h"

namespace mxnet::cpu {

enum class Extremum : uint8_t { kMax, kMin };

// Searches the middle axis of `input`, which has the shape (outer, length, inner) and a length of
// at least 1. `output` has outer * inner elements of any dtype. The first NaN wins, or else the
// first of the values that tie.
void ArgExtreme(Extremum extremum, const Tensor& input, const Tensor& output);

}  // namespace mxnet::cpu
