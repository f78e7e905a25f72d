#pragma once

#include <cstdint>
#include <vector>

#include "operator/detection/suppression.h"

namespace mxnet::detection {

constexpr int64_t kUnmatched = -1;

// Greedy matching in a matrix: takes each pair in the order of its rank, if its row and its column
// are both still free, until there are `limit`. A pair's index is row * columns + column. Returns
// the column of each row.
std::vector<int64_t> MatchGreedily(std::vector<Candidate> pairs, int64_t rows, int64_t columns,
                                   int64_t limit);

}  // namespace mxnet::detection
