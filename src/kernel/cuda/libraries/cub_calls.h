// The only code that is compiled ahead of time, by nvcc. Use it through primitives.h. As in CUB, a
// call without a workspace only sets the size that it needs.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace mxnet::cuda {

template <class Key>
struct SortedPairs {
  const Key* keys;
  const int64_t* values;
  Key* sorted_keys;  // The results overlap nothing.
  int64_t* sorted_values;
  int64_t length;  // Of each line, which is sorted by itself.
  int64_t lines = 1;
  int key_bits = 8 * sizeof(Key);  // Only the lowest so many count.
};

// With several lines, there must be fewer than 2^31 pairs.
template <class Key>
cudaError_t CubSortPairs(void* workspace, size_t& bytes, const SortedPairs<Key>& pairs,
                         cudaStream_t stream);

cudaError_t CubExclusiveSum(void* workspace, size_t& bytes, const int64_t* counts, int64_t* sums,
                            int64_t count, cudaStream_t stream);

}  // namespace mxnet::cuda
