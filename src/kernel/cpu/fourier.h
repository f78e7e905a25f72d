// Discrete Fourier transforms along the last axis, of float32 and float64, for any length.
#pragma once

#include "ndarray/tensor.h"

namespace mxnet::cpu {

// `spectra` holds real and imaginary parts in turn, so its last axis is twice that of `signals`.
void Fourier(const Tensor& signals, const Tensor& spectra);
// The transpose: the real part of the inverse transform, not divided by the length.
void InverseFourier(const Tensor& spectra, const Tensor& signals);

}  // namespace mxnet::cpu
