// Stands in for the calls of CUB.
#include <algorithm>
#include <numeric>
#include <vector>

#include "kernel/cuda/libraries/cub_calls.h"
#include "simulator/simulator.h"

namespace mxnet::cuda {
namespace {

constexpr size_t kWorkspaceBytes = 1000;

template <class T>
bool IsOnDevice(const T* values, int64_t count) {
  return simulator::IsDeviceMemory(values, count * sizeof(T));
}

}  // namespace

template <class Key>
cudaError_t CubSortPairs(void* workspace, size_t& bytes, const SortedPairs<Key>& pairs,
                         cudaStream_t stream) {
  bytes = kWorkspaceBytes;
  if (workspace == nullptr) return cudaSuccess;
  const int64_t count = pairs.lines * pairs.length;
  if (!simulator::IsDeviceMemory(workspace, bytes) || !IsOnDevice(pairs.keys, count) ||
      !IsOnDevice(pairs.values, count) || !IsOnDevice(pairs.sorted_keys, count) ||
      !IsOnDevice(pairs.sorted_values, count) || pairs.keys == pairs.sorted_keys ||
      pairs.values == pairs.sorted_values) {
    simulator::Complain("a radix sort needs four separate arrays on the device");
    return cudaErrorInvalidValue;
  }
  simulator::Submit(stream, [pairs, count] {
    const Key mask = ~Key{0} >> ((8 * sizeof(Key)) - pairs.key_bits);
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](int64_t i) { return std::pair(i / pairs.length, pairs.keys[i] & mask); });
    for (int64_t i = 0; i < count; ++i) {
      pairs.sorted_keys[i] = pairs.keys[order[i]];
      pairs.sorted_values[i] = pairs.values[order[i]];
    }
  });
  return cudaSuccess;
}

template cudaError_t CubSortPairs(void*, size_t&, const SortedPairs<uint32_t>&, cudaStream_t);
template cudaError_t CubSortPairs(void*, size_t&, const SortedPairs<uint64_t>&, cudaStream_t);

cudaError_t CubExclusiveSum(void* workspace, size_t& bytes, const int64_t* counts, int64_t* sums,
                            int64_t count, cudaStream_t stream) {
  bytes = kWorkspaceBytes;
  if (workspace == nullptr) return cudaSuccess;
  if (!IsOnDevice(counts, count) || !IsOnDevice(sums, count)) {
    simulator::Complain("a scan needs its arrays on the device");
    return cudaErrorInvalidValue;
  }
  simulator::Submit(stream, [=] { std::exclusive_scan(counts, counts + count, sums, int64_t{0}); });
  return cudaSuccess;
}

}  // namespace mxnet::cuda
