// What a back end needs to run _int8_convolution_last.
#pragma once

#include "kernel/int8.h"
#include "operator/op.h"

namespace mxnet {

Int8Convolution Int8ConvolutionOf(const KernelCall& call);

}  // namespace mxnet
