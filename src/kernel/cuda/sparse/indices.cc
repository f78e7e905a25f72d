#include "kernel/cuda/sparse/indices.h"

#include <bit>

#include "kernel/cuda/device/sparse_indices.cuh"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/primitives.h"
#include "kernel/cuda/sparse/units.h"

namespace mxnet::cuda {

NDArray NewIndices(int64_t count) {
  return MakeIndices(count, Context{DeviceType::kGpu, CurrentDevice()});
}

Tally::Tally(int64_t items) : sums_(NewIndices(items + 1)) {
  gpu::Zero(data() + items, sizeof(int64_t));
}

void Tally::Accumulate() const { ExclusiveSum(data(), data(), sums_.size()); }

int64_t Tally::Total() const {
  if (sums_.size() == 1) return 0;
  Accumulate();
  return ReadBack(data() + sums_.size() - 1);
}

NDArray Tally::Marked(int64_t size, bool lists_end) const {
  const NDArray marked = NewIndices(size);
  ForEach(sums_.size(), ListMarked{data(), sums_.size() - 1, lists_end, DataOf(marked)});
  return marked;
}

SortedKeys SortKeys(std::span<const int64_t> keys, int64_t limit) {
  const int64_t count = std::ssize(keys);
  const NDArray numbers = NewIndices(count);
  ForEach(count, Enumerate{DataOf(numbers)});
  const SortedKeys sorted = {NewIndices(count), NewIndices(count)};
  SortPairs<uint64_t>({.keys = reinterpret_cast<const uint64_t*>(keys.data()),
                       .values = DataOf(numbers),
                       .sorted_keys = reinterpret_cast<uint64_t*>(DataOf(sorted.keys)),
                       .sorted_values = DataOf(sorted.order),
                       .length = count,
                       .key_bits = static_cast<int>(std::bit_width<uint64_t>(limit - 1))});
  return sorted;
}

Tally MarkRuns(const NDArray& keys) {
  Tally marks(keys.size());
  ForEach(keys.size(), MarkChanges{DataOf(keys), marks.data()});
  return marks;
}

Runs RunsOf(const NDArray& keys) {
  const Tally marks = MarkRuns(keys);
  const int64_t count = marks.Total();
  const NDArray starts = marks.Marked(count + 1, /*lists_end=*/true);
  return {GatherElements(keys, starts.Rows(0, count)), starts};
}

NDArray StartsOfNumbers(const NDArray& keys, int64_t limit) {
  const NDArray starts = NewIndices(limit + 1);
  ForEach(limit + 1, CountLess{DataOf(keys), keys.size(), DataOf(starts)});
  return starts;
}

}  // namespace mxnet::cuda
