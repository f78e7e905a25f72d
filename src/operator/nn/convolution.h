// What a back end needs to run _convolution and its two gradients, which Convolution and
// Deconvolution are written with.
#pragma once

#include "kernel/window.h"
#include "operator/op.h"

namespace mxnet {

// For any of the three. `data` is the shape of the forward convolution's input.
Convolution ConvolutionOf(const OpAttrs& attrs, const Shape& data);

int64_t WorkOf(const Convolution& convolution);

// Whether fused:convolution can stand in for this call of _convolution or of its data gradient.
bool TakesEpilogue(const Signature& call);

}  // namespace mxnet
