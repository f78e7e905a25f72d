#include "ndarray/occupied_memory.h"

#include <algorithm>
#include <iterator>

#include "engine/sharing.h"

namespace mxnet {

SmallVector<OccupiedMemory::Range, 2> OccupiedMemory::RangesOf(const NDArray& array) {
  const auto range = [&](uint64_t space, uintptr_t begin) {
    return Range{{space, begin}, {space, begin + (array.is_sparse() ? 1 : array.bytes())}};
  };
  if (!array || (!array.is_sparse() && array.bytes() == 0)) return {};
  const Chunk& chunk = array.chunk();
  SmallVector<Range, 2> ranges = {range(chunk.id(), array.byte_offset())};
  // Memory that another library has may come in twice, or come back.
  if (!array.is_sparse() && !chunk.is_versioned() && engine::IsShared(chunk)) {
    ranges.push_back(range(0, reinterpret_cast<uintptr_t>(array.tensor().address)));
  }
  return ranges;
}

void OccupiedMemory::Index(const NDArray& array) {
  if (ends_ == nullptr) ends_ = std::make_unique<std::map<Place, Place>>();
  for (auto [begin, end] : RangesOf(array)) {
    auto next = ends_->upper_bound(end);
    while (next != ends_->begin() && std::prev(next)->second >= begin) {
      begin = std::min(begin, std::prev(next)->first);
      end = std::max(end, std::prev(next)->second);
      ends_->erase(std::prev(next));
    }
    ends_->emplace_hint(next, begin, end);
  }
}

bool OccupiedMemory::OverlapsIndexed(const NDArray& array) const {
  return std::ranges::any_of(RangesOf(array), [&](const Range& range) {
    const auto next = ends_->lower_bound(range.end);
    return next != ends_->begin() && std::prev(next)->second > range.begin;
  });
}

}  // namespace mxnet
