// Sorting and prefix sums over whole arrays, by CUB. All run on the current stream.
#pragma once

#include <cstdint>

#include "kernel/cuda/libraries/cub_calls.h"

namespace mxnet::cuda {

// Stable and rising. `Key` is uint32_t or uint64_t.
template <class Key>
void SortPairs(const SortedPairs<Key>& pairs);

// sums[i] is the sum of the counts before i. The two may be the same memory.
void ExclusiveSum(const int64_t* counts, int64_t* sums, int64_t count);

}  // namespace mxnet::cuda
