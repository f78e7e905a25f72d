// The back ends of the fused pass, `_rnn_pass`.
#pragma once

#include "kernel/rnn.h"

namespace mxnet {

// Null unless the build has oneDNN, whose operator family fills them in.
RnnKernels& OneDnnRnnKernels();

}  // namespace mxnet
