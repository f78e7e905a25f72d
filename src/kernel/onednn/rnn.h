// One float32 pass of a recurrent network on oneDNN, with MXNet's order of gates. No array is
// empty.
#pragma once

#include "kernel/onednn/kernels.h"
#include "kernel/rnn.h"

namespace mxnet::onednn {

// What goes into a pass or comes out of it, or the gradients of those.
struct RnnActivations {
  Tensor sequence;  // (steps, batch, size)
  Tensor state;     // (batch, state size)
  Tensor cell;      // Likewise, for an LSTM.
};

struct RnnWeights {
  Weight input;  // (gates * state size, input size)
  Weight state;  // (gates * state size, state size)
  Tensor input_bias;
  Tensor state_bias;
};

struct RnnWeightGradients {
  Tensor input;
  Tensor state;
  Tensor input_bias;
  Tensor state_bias;
};

struct RnnCall {
  RnnPass pass;
  RnnWeights weights;
  RnnActivations inputs;
  RnnActivations outputs;
  // What the forward call leaves for the gradient, as bytes. Without an address, nothing is kept.
  Tensor workspace;
};

int64_t RnnWorkspaceBytes(const RnnPass& pass);

void Rnn(const RnnCall& call, Scratch scratch);
// `call` has been run, with a workspace.
void RnnGradient(const RnnCall& call, const RnnActivations& output_grads,
                 const RnnActivations& input_grads, const RnnWeightGradients& weight_grads,
                 Scratch scratch);

}  // namespace mxnet::onednn
