// A composition is recorded as its parts, but a backward pass must not free half of an output's.
// An RNN's last state would then outlive its history, and could not start the next batch.
#pragma once

#include "imperative/tape.h"

namespace mxnet {

// Puts the outputs that are on the tape behind one node, if they have any part in common. Others
// can be differentiated one after another.
void JoinOutputs(std::span<const NDArray> inputs, std::span<NDArray> outputs);

// Whether each output of the node is its input of the same index.
bool IsPassThrough(const TapeNode& node);

}  // namespace mxnet
