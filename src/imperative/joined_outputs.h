// A composition is recorded as its parts, but a backward pass must free all of its outputs or none.
// Otherwise an RNN's last state would outlive its history, and could not start the next batch.
#pragma once

#include "imperative/tape.h"

namespace mxnet {

// Puts the outputs that are on the tape behind one node.
void JoinOutputs(std::span<NDArray> outputs);

// Whether each output of the node is its input of the same index.
bool IsPassThrough(const TapeNode& node);

}  // namespace mxnet
