#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "kernel/cuda/libraries/cub_calls.h"

namespace mxnet::cuda {
namespace {

struct LineStart {
  int length;
  __host__ __device__ int operator()(int line) const { return line * length; }
};

}  // namespace

template <class Key>
cudaError_t CubSortPairs(void* workspace, size_t& bytes, const SortedPairs<Key>& pairs,
                         cudaStream_t stream) {
  if (pairs.lines == 1) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, pairs.keys, pairs.sorted_keys,
                                           pairs.values, pairs.sorted_values, pairs.length, 0,
                                           pairs.key_bits, stream);
  }
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                                      LineStart{static_cast<int>(pairs.length)});
  return cub::DeviceSegmentedRadixSort::SortPairs(
      workspace, bytes, pairs.keys, pairs.sorted_keys, pairs.values, pairs.sorted_values,
      static_cast<int>(pairs.lines * pairs.length), static_cast<int>(pairs.lines), starts,
      starts + 1, 0, pairs.key_bits, stream);
}

template cudaError_t CubSortPairs(void*, size_t&, const SortedPairs<uint32_t>&, cudaStream_t);
template cudaError_t CubSortPairs(void*, size_t&, const SortedPairs<uint64_t>&, cudaStream_t);

cudaError_t CubExclusiveSum(void* workspace, size_t& bytes, const int64_t* counts, int64_t* sums,
                            int64_t count, cudaStream_t stream) {
  return cub::DeviceScan::ExclusiveSum(workspace, bytes, counts, sums, count, stream);
}

}  // namespace mxnet::cuda
