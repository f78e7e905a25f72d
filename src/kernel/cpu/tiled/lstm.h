// One float32 pass of an LSTM on our own vector kernels.
#pragma once

#include "kernel/rnn.h"

namespace mxnet::tiled {

int64_t LstmWorkspaceBytes(const RnnPass& pass);

void Lstm(const RnnCall& call, Scratch scratch);
// Leaves out the gradient of the input sequence if that array is empty.
void LstmGradient(const RnnCall& call, const RnnActivations& output_grads,
                  const RnnActivations& input_grads, const RnnWeightGradients& weight_grads,
                  Scratch scratch);

}  // namespace mxnet::tiled
