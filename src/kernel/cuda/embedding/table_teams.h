// The sizes of the teams of device/table_batch.cuh.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace mxnet::cuda {

// A thread for every four columns, up to a warp.
inline int TeamBitsFor(int64_t dim) {
  return std::min(static_cast<int>(std::bit_width(static_cast<uint64_t>(dim - 1) / 4)), 5);
}

// The threads of a team for each item, in whole warps.
inline int64_t ThreadsOfTeams(int64_t items, int team_bits) {
  return ((items << team_bits) + 31) / 32 * 32;
}

}  // namespace mxnet::cuda
