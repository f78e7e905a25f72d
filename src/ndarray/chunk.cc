#include "ndarray/chunk.h"

#include "engine/gpu_order.h"
#include "engine/sharing.h"
#include "storage/gpu_pool.h"

namespace mxnet {

Chunk::~Chunk() {
  if (!is_borrowed_) Free(block_.load(std::memory_order_acquire));
}

void Chunk::Discard() {
  // Outside code may hold the address of such a chunk.
  if (!is_versioned() || engine::IsShared(*this)) return;
  Free(block_.exchange(nullptr, std::memory_order_acq_rel));
}

void Chunk::Free(std::byte* block) {
  if (block == nullptr) return;
  if (device_ == storage::kPageable) {
    storage::Free(block, bytes_);
  } else if (!gpu::IsForked()) {
    gpu::Free(device_, block, gpu_uses()->Conflicts(/*writes=*/true));
  }
}

// Temporaries are never pinned, because no variable of theirs could tell of an unfinished copy.
void Chunk::ChooseMemory() {
  if (context_.type == DeviceType::kGpu) {
    device_ = context_.id;
  } else if (context_.type == DeviceType::kCpuPinned && is_versioned() && !gpu::IsForked() &&
             NumGpus() > 0) {
    device_ = gpu::kPinned;
  }
  if (device_ != storage::kPageable) TrackGpuUses();
}

std::byte* Chunk::AllocateOnce() {
  if (device_ == gpu::kPinned && gpu::IsForked()) device_ = storage::kPageable;
  // Pinning starts a GPU. An id of 0 is only the default, and leaves the choice to the driver.
  if (device_ == gpu::kPinned && context_.id > 0 && context_.id < NumGpus() &&
      gpu::Stream::Current() == nullptr) {
    gpu::TheDriver().Select(context_.id);
  }
  auto* fresh = static_cast<std::byte*>(storage::AllocateOn(device_, bytes_));
  std::byte* existing = nullptr;
  if (block_.compare_exchange_strong(existing, fresh, std::memory_order_acq_rel)) return fresh;
  // Two readers of an array that nobody wrote got here together.
  storage::FreeOn(device_, fresh, bytes_);
  return existing;
}

}  // namespace mxnet
