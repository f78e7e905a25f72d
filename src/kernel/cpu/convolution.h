// Convolution of float32 and float64, as matrix products of unfolded windows.
#pragma once

#include "kernel/window.h"
#include "ndarray/tensor.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// `bias` and `bias_grad` may be null.
void Convolve(const Convolution& convolution, const Tensor& data, const Tensor& weight,
              const Tensor* bias, const Tensor& output, Scratch scratch);
void ConvolutionDataGradient(const Convolution& convolution, const Tensor& grad,
                             const Tensor& weight, const Tensor& data_grad, Scratch scratch);
void ConvolutionWeightGradient(const Convolution& convolution, const Tensor& data,
                               const Tensor& grad, const Tensor& weight_grad,
                               const Tensor* bias_grad, Scratch scratch);

// `columns` has shape (batch, channels * taps, output pixels). Fold is the transpose of Unfold.
void Unfold(const Convolution& convolution, const Tensor& data, const Tensor& columns);
void Fold(const Convolution& convolution, const Tensor& columns, const Tensor& data);

}  // namespace mxnet::cpu
