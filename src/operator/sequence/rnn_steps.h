// One direction of one layer of a recurrent network, written step by step with ordinary operators.
// It serves every dtype and option, has gradients to any order, and is the oracle for fused
// kernels.
#pragma once

#include <optional>

#include "kernel/rnn.h"
#include "operator/builder.h"

namespace mxnet {

// The places of a pass's operands. Only an LSTM has the last.
enum RnnOperand : uint8_t {
  kRnnData,  // (steps, batch, input size)
  kRnnInputWeight,
  kRnnStateWeight,
  kRnnInputBias,
  kRnnStateBias,
  kRnnState,  // (batch, size)
  kRnnCell,
};

// Limits an LSTM's cell after each step.
struct CellClip {
  std::optional<double> low;
  std::optional<double> high;
  bool replaces_nan = false;  // With the lower bound, or else the upper.

  bool is_on() const { return low.has_value() || high.has_value(); }
};

// What fused kernels lack.
struct RnnExtras {
  Value projection = {};  // A matrix that an LSTM applies to each output.
  Value lengths = {};     // Past its end a sequence keeps its state, and gives zeros.
  CellClip clip = {};

  bool any() const { return projection || lengths || clip.is_on(); }
};

// Returns the output of every step, the last state and, for an LSTM, the last cell.
Values UnrollRnn(RnnMode mode, bool reverse, const Values& operands, const RnnExtras& extras = {});

}  // namespace mxnet
