// Pooling of float32 and float64. A maximum passes over NaN, and is the lowest finite number if the
// window holds nothing larger. Of equal maxima, the first counts.
#pragma once

#include "kernel/window.h"
#include "ndarray/tensor.h"

namespace mxnet::cpu {

void Pool(const Pooling& pooling, const Tensor& data, const Tensor& output);

// The transpose of sum or average pooling: shares each value out over its window.
void SpreadOverWindows(const Pooling& pooling, const Tensor& values, const Tensor& result);

// Adds each value at the place of its window's maximum in `data`, in an array of zeros.
void ScatterToMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                     const Tensor& result);

// The transpose of that: takes the value at the place of each window's maximum in `data`.
void GatherFromMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                      const Tensor& result);

}  // namespace mxnet::cpu
