#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace mxnet {

// Hands out aligned offsets in a block whose size is known only once all have been taken.
class ArenaAllocator {
 public:
  int64_t Take(int64_t bytes);
  void Give(int64_t offset, int64_t bytes);
  int64_t size() const { return size_; }

 private:
  using Gaps = std::map<int64_t, int64_t>;

  void AddGap(int64_t offset, int64_t bytes);
  void RemoveGap(Gaps::iterator gap);

  Gaps gaps_;  // The size of each, by offset. No two are neighbours.
  std::set<std::pair<int64_t, int64_t>> by_size_;  // The size and the offset of each.
  int64_t size_ = 0;
};

}  // namespace mxnet
