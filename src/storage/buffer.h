// Pooled memory. Reusing a block saves faulting its pages in again, which for most kernels would
// cost more than the kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace mxnet::storage {

constexpr int64_t kAlignment = 64;

// The pool's own interface. `Free` takes the size that `Allocate` was given.
void* Allocate(int64_t bytes);
void Free(void* block, int64_t bytes) noexcept;

struct PoolUsage {
  int64_t in_use = 0;
  int64_t cached = 0;
};

PoolUsage Usage();
// The most bytes that have been in use at once since the last call.
int64_t TakePeak();
// Gives every cached block back to the system.
void ReleaseCached();

// In place of a device number: the host's ordinary memory.
constexpr int kPageable = -2;

// As above for kPageable, and as in gpu_pool.h for a GPU or gpu::kPinned.
void* AllocateOn(int device, int64_t bytes);
void FreeOn(int device, void* block, int64_t bytes) noexcept;

// The GPU whose stream this thread is adding to, or else kPageable.
int CurrentDevice();

// Owns an uninitialised block from a pool.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t bytes, int device = kPageable)
      : data_(AllocateOn(device, bytes)), bytes_(bytes), device_(device) {}
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(device_, other.device_);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) FreeOn(device_, data_, bytes_);
  }

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }
  int64_t bytes() const { return bytes_; }

 private:
  void* data_ = nullptr;
  int64_t bytes_ = 0;
  int device_ = kPageable;
};

}  // namespace mxnet::storage
