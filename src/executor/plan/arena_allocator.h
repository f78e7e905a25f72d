#pragma once

#include <cstdint>
#include <map>

namespace mxnet {

// Hands out aligned offsets in a block whose size is known only once all have been taken.
class ArenaAllocator {
 public:
  int64_t Take(int64_t bytes);
  void Give(int64_t offset, int64_t bytes);
  int64_t size() const { return size_; }

 private:
  std::map<int64_t, int64_t> gaps_;  // The size of each, by offset. No two are neighbours.
  int64_t size_ = 0;
};

}  // namespace mxnet
