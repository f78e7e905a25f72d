// The place that the generators of random.h have reached, so that a run can go on from it.
#pragma once

#include <array>
#include <cstdint>
#include <map>

namespace mxnet {

// Checkpoints hold these numbers, so their meaning must not change.
struct RandomState {
  uint64_t common_seed = 0;
  // The key and the number of each context's next stream, by its type << 32 | its id.
  std::map<uint64_t, std::array<uint64_t, 2>> next_streams;
};

RandomState GetRandomState();
void SetRandomState(const RandomState& state);

}  // namespace mxnet
