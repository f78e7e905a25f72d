#include "ndarray/chunk.h"

#include "storage/buffer.h"

namespace mxnet {

Chunk::~Chunk() {
  if (is_borrowed_) return;
  if (std::byte* block = block_.load(std::memory_order_acquire)) storage::Free(block, bytes_);
}

std::byte* Chunk::AllocateOnce() {
  auto* fresh = static_cast<std::byte*>(storage::Allocate(bytes_));
  std::byte* existing = nullptr;
  if (block_.compare_exchange_strong(existing, fresh, std::memory_order_acq_rel)) return fresh;
  storage::Free(fresh, bytes_);  // Two readers of an array that nobody wrote got here together.
  return existing;
}

}  // namespace mxnet
