// What a pass needs to put fused:depthwise_block in place of two or three convolutions.
#pragma once

#include <optional>
#include <span>

#include "kernel/window.h"
#include "operator/nn/epilogue.h"

namespace mxnet {

// A forward convolution with its epilogue. A bias counts as the shift.
struct ConvolutionStage {
  Convolution convolution;
  EpilogueParams epilogue;

  bool is_depthwise() const;
  bool is_pointwise() const;
};

// If the call is one of channels-last images that the tiled kernels run.
std::optional<ConvolutionStage> StageOf(const Signature& call);

// For a depthwise stage with a pointwise one before it, after it, or both. Only the last may have a
// residual. The inputs are the images, and then the other inputs of each stage in turn.
OpAttrsPtr DepthwiseBlockOf(std::span<const ConvolutionStage> stages);

}  // namespace mxnet
