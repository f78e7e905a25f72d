// The kernels that run on oneDNN. Each mirrors the plain kernel of its name, takes no empty arrays,
// and returns false, having written nothing, if oneDNN has no fast way to run the call. All but
// the 8-bit one take float32. Products and convolutions also take bfloat16, and sum it in float32.
#pragma once

#include "kernel/batch_norm.h"
#include "kernel/int8.h"
#include "kernel/matrix.h"
#include "kernel/packed_weights.h"
#include "kernel/window.h"
#include "ndarray/ndarray.h"
#include "storage/scratch.h"

namespace mxnet::onednn {

// Whether the processor has AVX512-BF16 or AMX, and oneDNN may use it.
bool HasNativeBFloat16();

bool MatMul(const MatrixProduct& product, const Tensor& left, Weight right, const Tensor* bias,
            const Tensor& result, Scratch scratch);

bool Convolve(const Convolution& convolution, const Tensor& data, Weight weight, const Tensor* bias,
              const Tensor& output, Scratch scratch);
bool ConvolutionDataGradient(const Convolution& convolution, const Tensor& grad, Weight weight,
                             const Tensor& data_grad, Scratch scratch);
bool ConvolutionWeightGradient(const Convolution& convolution, const Tensor& data,
                               const Tensor& grad, const Tensor& weight_grad,
                               const Tensor* bias_grad, Scratch scratch);

// `weight` is the array behind the call's.
bool Convolve(const Int8Convolution& call, Weight weight, Scratch scratch);

bool Pool(const Pooling& pooling, const Tensor& data, const Tensor& output, Scratch scratch);

bool BatchNorm(const BatchNormForward& call, Scratch scratch);
bool BatchNormGradient(const BatchNormBackward& call, Scratch scratch);

}  // namespace mxnet::onednn
