#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "ndarray/ndarray.h"

namespace mxnet {

// The memory of any number of arrays, for asking whether another overlaps one of them. Comparing
// every pair would take quadratic time in a call with thousands of operands. The arrays that are
// added must stay where they are for as long as this is used.
class OccupiedMemory {
 public:
  OccupiedMemory() = default;
  explicit OccupiedMemory(std::span<const NDArray> arrays) { Add(arrays); }

  void Add(const NDArray& array) {
    if (!array) return;
    if (few_.size() < kFew) {
      few_.push_back(&array);
    } else {
      Index(array);
    }
  }
  void Add(std::span<const NDArray> arrays) {
    for (const NDArray& array : arrays) Add(array);
  }

  bool Overlaps(const NDArray& array) const {
    for (const NDArray* other : few_) {
      if (array.Overlaps(*other)) return true;
    }
    return ends_ != nullptr && OverlapsIndexed(array);
  }

 private:
  static constexpr size_t kFew = 8;  // So that an ordinary call allocates nothing.

  // A chunk's id and an offset in it. In the id's place, 0 stands for the address space.
  using Place = std::pair<uint64_t, uintptr_t>;
  struct Range {
    Place begin;
    Place end;
  };

  static SmallVector<Range, 2> RangesOf(const NDArray& array);
  void Index(const NDArray& array);
  bool OverlapsIndexed(const NDArray& array) const;

  SmallVector<const NDArray*, kFew> few_;
  std::unique_ptr<std::map<Place, Place>> ends_;  // By where each range begins. None touch.
};

}  // namespace mxnet
