// One direction of one layer of a recurrent network, as every back end is given it.
#pragma once

#include <cstdint>

namespace mxnet {

enum class RnnMode : uint8_t { kRelu, kTanh, kLstm, kGru };

// An LSTM's are input, forget, candidate and output. A GRU's are reset, update and candidate.
constexpr int64_t GateCount(RnnMode mode) {
  if (mode == RnnMode::kLstm) return 4;
  return mode == RnnMode::kGru ? 3 : 1;
}

struct RnnPass {
  RnnMode mode = RnnMode::kLstm;
  bool reverse = false;  // From the last step to the first.
  int64_t steps = 0;
  int64_t batch = 0;
  int64_t input_size = 0;
  int64_t state_size = 0;
};

}  // namespace mxnet
