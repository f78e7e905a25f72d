#include "executor/plan/arena_allocator.h"

#include <iterator>

#include "base/error.h"
#include "storage/buffer.h"

namespace mxnet {
namespace {

// Far beyond any machine, and small enough that sums of sizes cannot overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 60;

int64_t Aligned(int64_t bytes) {
  return (bytes + storage::kAlignment - 1) / storage::kAlignment * storage::kAlignment;
}

}  // namespace

int64_t ArenaAllocator::Take(int64_t bytes) {
  Require(bytes <= kMaxBytes - size_, "out of memory: the graph needs more than ", kMaxBytes,
          " bytes");
  bytes = Aligned(bytes);
  if (bytes == 0) return 0;
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
  }
  if (best != gaps_.end()) {
    const auto [offset, room] = *best;
    gaps_.erase(best);
    if (room > bytes) gaps_.emplace(offset + bytes, room - bytes);
    return offset;
  }
  int64_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;  // Too small, but it can grow with the arena.
    gaps_.erase(offset);
  }
  size_ = offset + bytes;
  return offset;
}

void ArenaAllocator::Give(int64_t offset, int64_t bytes) {
  if (bytes == 0) return;
  const auto gap = gaps_.emplace(offset, Aligned(bytes)).first;
  const auto absorb_next = [&](auto left) {
    const auto right = std::next(left);
    if (right == gaps_.end() || left->first + left->second != right->first) return;
    left->second += right->second;
    gaps_.erase(right);
  };
  absorb_next(gap);
  if (gap != gaps_.begin()) absorb_next(std::prev(gap));
}

}  // namespace mxnet
