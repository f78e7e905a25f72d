// One float32 pass of a recurrent network on oneDNN, with MXNet's order of gates. No array is
// empty.
#pragma once

#include "kernel/rnn.h"

namespace mxnet::onednn {

int64_t RnnWorkspaceBytes(const RnnPass& pass);

void Rnn(const RnnCall& call, Scratch scratch);
void RnnGradient(const RnnCall& call, const RnnActivations& output_grads,
                 const RnnActivations& input_grads, const RnnWeightGradients& weight_grads,
                 Scratch scratch);

}  // namespace mxnet::onednn
