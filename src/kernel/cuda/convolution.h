// Convolution and its gradients: by cuDNN if it can and may, and otherwise by a plain kernel.
#pragma once

#include "kernel/cuda/device/convolution.cuh"
#include "kernel/cuda/libraries/cudnn_plans.h"
#include "kernel/window.h"
#include "ndarray/tensor.h"

namespace mxnet::cuda {

// One of the three tensors is written, and the other two are read.
struct ConvolutionCall {
  Convolution convolution;
  ConvolutionResult result;
  Tensor data;
  Tensor weight;
  Tensor output;  // Or its gradient.
  bool allows_cudnn;
  PlanPolicy policy;
};

// `bias` may be null. It is added to the output, or gets its gradient along with the weight.
void Convolve(const ConvolutionCall& call, const Tensor* bias);

// The weight must have the images' layout. False if no engine of cuDNN takes the call.
bool ConvolveByCudnn(const ConvolutionCall& call);

}  // namespace mxnet::cuda
