// Limits on what a file or a call may claim, far above anything real. docs/limits.md lists them,
// with those of single formats and operators. Only .cc files include this.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace mxnet {

// NumPy has 64 axes, and compositions such as tile take twice their operand's.
constexpr int64_t kMaxRank = 256;
// The inputs of one operator, or its outputs.
constexpr int64_t kMaxOperands = 1 << 20;
// Subgraphs are read, inferred and run by recursion.
constexpr int64_t kMaxSubgraphNesting = 128;
// Each level of subgraphs takes four.
constexpr int64_t kMaxJsonNesting = 1024;
// Of a whole symbol file. A few bytes can claim these, which all take memory once the graph is
// used.
constexpr int64_t kMaxUnreadOutputs = 1 << 22;
constexpr int64_t kMaxStackedLayers = 1 << 18;
// Compressed data may always grow this many times. Beyond that, each format has an allowance.
constexpr int64_t kOrdinaryInflation = 100;

inline void CheckRank(int64_t rank) {
  Require(rank <= kMaxRank, "a shape has ", rank, " axes; the limit is ", kMaxRank);
}

inline void CheckSubgraphNesting(int64_t depth) {
  Require(depth <= kMaxSubgraphNesting, "subgraphs are nested too deeply; the limit is ",
          kMaxSubgraphNesting);
}

}  // namespace mxnet
