// Between float32 and the integers that stand for it.
#pragma once

#include <span>

#include "kernel/int8.h"

namespace mxnet::cpu {

// Clamps `count` values into the elements of `output` from `offset` on. For uint8, int8 and int32
// it rounds ties to even, saturates, and makes NaN 0.
void StoreRounded(const float* values, int64_t count, Bounds bounds, const Tensor& output,
                  int64_t offset);

// Adds `count` elements of the term, from `offset` on, to `sums`.
void AddScaled(const ScaledTensor& term, int64_t offset, int64_t count, float* sums);

// Stores the sum of the terms, as StoreRounded does.
void Rescale(std::span<const ScaledTensor> terms, Bounds bounds, const Tensor& output);

// Rounds each row of float32 `weight` to whole steps, at most `levels` from 0, and gives the steps.
void QuantizeRows(const Tensor& weight, int levels, int8_t* values, float* steps);

}  // namespace mxnet::cpu
