// Counting, sorting and grouping vectors of indices on the current GPU.
#pragma once

#include <cstdint>
#include <span>

#include "ndarray/ndarray.h"

namespace mxnet::cuda {

// An uninitialised int64 vector.
NDArray NewIndices(int64_t count);

// Room for a count of each of some items, which then becomes the sum of the counts before it.
class Tally {
 public:
  explicit Tally(int64_t items);

  int64_t* data() const { return sums_.tensor().data<int64_t>(); }
  // Call one of these once, when the counts are set. For the second, the host waits.
  void Accumulate() const;
  int64_t Total() const;
  // After that: the sums, with the total last.
  const NDArray& sums() const { return sums_; }
  // The items whose count was 1, if the rest were 0. The list has `size` entries: the total, or
  // more, and then the number of items follows the last.
  NDArray Marked(int64_t size, bool lists_end = false) const;

 private:
  NDArray sums_;
};

struct SortedKeys {
  NDArray keys;
  NDArray order;  // Where each was before. Equal keys keep their order.
};

// The keys are below `limit`, and not negative.
SortedKeys SortKeys(std::span<const int64_t> keys, int64_t limit);

// Marks the first of each run of equal keys.
Tally MarkRuns(const NDArray& keys);

struct Runs {
  NDArray keys;
  NDArray starts;  // Of each run, and the end of the last.
};

// The host waits.
Runs RunsOf(const NDArray& keys);

// For each number from 0 to `limit`, where it begins among rising keys.
NDArray StartsOfNumbers(const NDArray& keys, int64_t limit);

}  // namespace mxnet::cuda
