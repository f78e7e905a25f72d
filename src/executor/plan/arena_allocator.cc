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
  if (const auto best = by_size_.lower_bound({bytes, 0}); best != by_size_.end()) {
    const auto [room, offset] = *best;
    RemoveGap(gaps_.find(offset));
    if (room > bytes) AddGap(offset + bytes, room - bytes);
    return offset;
  }
  int64_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;  // Too small, but it can grow with the arena.
    RemoveGap(std::prev(gaps_.end()));
  }
  size_ = offset + bytes;
  return offset;
}

void ArenaAllocator::Give(int64_t offset, int64_t bytes) {
  if (bytes == 0) return;
  int64_t end = offset + Aligned(bytes);
  if (const auto right = gaps_.find(end); right != gaps_.end()) {
    end += right->second;
    RemoveGap(right);
  }
  if (const auto next = gaps_.lower_bound(offset); next != gaps_.begin()) {
    if (const auto left = std::prev(next); left->first + left->second == offset) {
      offset = left->first;
      RemoveGap(left);
    }
  }
  AddGap(offset, end - offset);
}

void ArenaAllocator::AddGap(int64_t offset, int64_t bytes) {
  gaps_.emplace(offset, bytes);
  by_size_.emplace(bytes, offset);
}

void ArenaAllocator::RemoveGap(Gaps::iterator gap) {
  by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace mxnet
