// A depthwise convolution, alone or with the 1x1 convolutions around it, as in MobileNet.
#pragma once

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/window.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// Whether each channel has one filter of its own, over images of one or two axes.
inline bool IsDepthwise(const Convolution& convolution) {
  return convolution.groups > 1 && convolution.groups == convolution.channels &&
         convolution.groups == convolution.filters && convolution.rank < Window::kMaxRank;
}

struct DepthwiseBlock {
  struct Stage {
    const float* packed = nullptr;  // In RowOrder::kByTap. Null leaves a 1x1 stage out.
    Epilogue epilogue = {};         // Only the last stage may have a residual.
  };

  Convolution convolution;  // The depthwise one.
  int64_t input_channels = convolution.channels;
  int64_t output_channels = convolution.channels;
  Stage expand = {};
  Stage depthwise = {};
  Stage project = {};
  bool may_skip_zeros = false;  // In the projection, whose weights must then be finite.
};

// For channels-last images.
void Convolve(const DepthwiseBlock& block, const float* data, float* output, Scratch scratch);

}  // namespace mxnet::cpu
