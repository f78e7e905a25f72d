// OpenBLAS lends each call a buffer, and maps another for good when all are lent. If it cannot, it
// ends the process. So the buffers are mapped here, whenever there are more callers than ever
// before.
#include "kernel/cpu/blas_caller.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/shortage.h"

// Weak, since OpenBLAS exports them but promises nothing of them.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void* blas_memory_alloc(int position);
extern "C" [[gnu::weak]] void blas_memory_free(void* buffer);
// NOLINTEND(readability-identifier-naming)

namespace mxnet::cpu {
namespace {

constexpr int64_t kBufferBytes = 128 << 20;  // The most that a build for x86-64 takes by default.

std::atomic<int> callers = 0;
std::atomic<int> buffers = 0;

void MapBuffers(int count) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (count <= buffers) return;
  std::vector<std::unique_ptr<void, void (*)(void*)>> borrowed;
  borrowed.reserve(count);
  while (std::ssize(borrowed) < count) {
    RequireRoom(kBufferBytes, "a buffer of the BLAS library");
    borrowed.emplace_back(blas_memory_alloc(0), blas_memory_free);
  }
  buffers = count;
}

}  // namespace

BlasCaller::BlasCaller() {
  const int count = ++callers;
  try {
    if (count > buffers && blas_memory_alloc != nullptr) MapBuffers(count);
  } catch (...) {
    --callers;
    throw;
  }
}

BlasCaller::~BlasCaller() { --callers; }

}  // namespace mxnet::cpu
