#include "storage/buffer.h"

#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <new>

#include "base/error.h"
#include "base/settings.h"
#include "base/shortage.h"
#include "storage/gpu_pool.h"
#include "storage/poison.h"
#include "storage/size_class.h"

namespace mxnet::storage {
namespace {

// Blocks this large are mapped one by one, so that freeing one really returns its pages. A
// sanitizer guards the ends only of what malloc gives.
constexpr int64_t kMappedBytes = kPoisons ? INT64_MAX : 1 << 18;
constexpr int64_t kMaxBytes = int64_t{1} << 47;  // The address space.
// The pool may always cache this much, however little the program has used.
constexpr int64_t kFreeAllowance = 32 << 20;

void* SystemAllocate(int64_t bytes) {
  void* block = nullptr;
  if (bytes < kMappedBytes) return posix_memalign(&block, kAlignment, bytes) == 0 ? block : nullptr;
  block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void SystemFree(void* block, int64_t bytes) {
  if (bytes < kMappedBytes) {
    std::free(block);
  } else {
    munmap(block, bytes);
  }
}

// Free blocks, each holding the address of the next. A thread of a team gets back what it freed
// itself, if it can: writing to a block that is in another core's cache may take longer than
// the kernel's arithmetic.
class FreeBlocks {
 public:
  bool empty() const { return count_ == 0; }

  void Push(void* block) {
    Unpoison(block, sizeof(void*));
    *static_cast<void**>(block) = std::exchange(OwnList(), block);
    ++count_;
  }

  void* Pop() {
    void*& first =
        OwnList() != nullptr ? OwnList() : *std::ranges::find_if(lists_, std::identity());
    --count_;
    Unpoison(first, sizeof(void*));
    return std::exchange(first, *static_cast<void**>(first));
  }

 private:
  void*& OwnList() { return lists_[omp_get_thread_num() % lists_.size()]; }

  int64_t count_ = 0;
  std::array<void*, 64> lists_ = {};
};

class Pool {
 public:
  // Null if the system refuses. Nothing under the lock may call `new`: see OnFailedNew.
  void* TryAllocate(int64_t request) {
    const SizeClass size(request);
    const std::scoped_lock lock(mutex_);
    Bin& bin = bins_[size.index];
    bin.bytes = size.bytes;
    bin.last_used = ++clock_;
    if (bin.blocks.empty() && bin.evicted > 0) {
      --bin.evicted;
      missed_ = std::min(missed_ + size.bytes, peak_in_use_);
    }
    void* block = bin.blocks.empty() ? Grow(size.bytes) : Pop(bin);
    if (block == nullptr) {
      TrimTo(0);
      block = Grow(size.bytes);
      if (block == nullptr) return nullptr;
    }
    usage_.in_use += size.bytes;
    peak_in_use_ = std::max(peak_in_use_, usage_.in_use);
    recent_peak_ = std::max(recent_peak_, usage_.in_use);
    if (missed_ > 0) TrimTo(Limit());
    Poison(block, size.bytes);
    Unpoison(block, request);
    return block;
  }

  void Free(void* block, int64_t request) {
    const SizeClass size(request);
    const std::scoped_lock lock(mutex_);
    bins_[size.index].blocks.Push(block);
    Poison(block, size.bytes);
    usage_.in_use -= size.bytes;
    usage_.cached += size.bytes;
    TrimTo(Limit());
  }

  PoolUsage Usage() {
    const std::scoped_lock lock(mutex_);
    return usage_;
  }

  int64_t TakePeak() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(recent_peak_, usage_.in_use);
  }

  void ReleaseCached() {
    const std::scoped_lock lock(mutex_);
    TrimTo(0);
    missed_ = 0;
    for (Bin& bin : bins_) bin.evicted = 0;
  }

  std::mutex& mutex() { return mutex_; }

 private:
  // Free blocks of one size.
  struct Bin {
    int64_t bytes = 0;
    uint64_t last_used = 0;
    int64_t evicted = 0;  // Blocks that went back to the system, and have not been missed yet.
    FreeBlocks blocks;
  };

  // Tying the cache to the peak keeps ever-changing sizes from piling up. A loop that needs more
  // than the setting would fault it in at every step, so what has been missed is allowed on top,
  // for as long as the pool holds no more than the setting beyond its peak.
  int64_t Limit() const {
    const int64_t setting = GetSetting(Setting::kPoolMegabytes) << 20;
    if (setting == 0) return 0;
    return std::min((2 * peak_in_use_) + kFreeAllowance,
                    setting + std::min(missed_, peak_in_use_ - usage_.in_use));
  }

  // Arrays are refused a little early, since their failure is one that can be reported.
  void* Grow(int64_t bytes) {
    const bool checks = grown_unchecked_ + bytes > kHeadroomBytes / 16;
    if (checks && !HasRoom(bytes)) return nullptr;
    grown_unchecked_ = checks ? 0 : grown_unchecked_ + bytes;
    return SystemAllocate(bytes);
  }

  void* Pop(Bin& bin) {
    usage_.cached -= bin.bytes;
    return bin.blocks.Pop();
  }

  void TrimTo(int64_t limit) {
    while (usage_.cached > limit) {
      Bin& stalest = *std::ranges::min_element(bins_, {}, [](const Bin& bin) {
        return bin.blocks.empty() ? UINT64_MAX : bin.last_used;
      });
      SystemFree(Pop(stalest), stalest.bytes);
      ++stalest.evicted;
    }
  }

  std::mutex mutex_;
  std::array<Bin, 192> bins_;
  PoolUsage usage_;
  int64_t peak_in_use_ = 0;
  int64_t recent_peak_ = 0;
  int64_t missed_ = 0;  // Bytes that were evicted and then asked for again.
  int64_t grown_unchecked_ = 0;
  uint64_t clock_ = 0;
};

Pool& ThePool() {
  static Pool* const pool = new Pool();  // Never destroyed: arrays may outlive static destructors.
  return *pool;
}

// Handlers prepare in reverse order of registration. Registering on load puts this one after the
// engine's, whose draining still allocates.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { ThePool().mutex().lock(); }, [] { ThePool().mutex().unlock(); },
                   [] { ThePool().mutex().unlock(); });

// Only the pool's cache, since the caller of `new` may hold the lock of any other.
void OnFailedNew() {
  if (Usage().cached == 0) throw std::bad_alloc();
  ReleaseCached();
}

[[gnu::constructor]] void OfferCache() {
  ThePool();
  AddCache(ReleaseCached);
  if (std::get_new_handler() == nullptr) std::set_new_handler(OnFailedNew);
}

}  // namespace

void* Allocate(int64_t bytes) {
  void* block = nullptr;
  if (bytes >= 0 && bytes <= kMaxBytes) {
    block = ThePool().TryAllocate(bytes);
    if (block != nullptr) return block;
    ReleaseCaches();
    block = ThePool().TryAllocate(bytes);
  }
  Require(block != nullptr, "out of memory: cannot allocate ", bytes, " bytes");
  return block;
}

void Free(void* block, int64_t bytes) noexcept { ThePool().Free(block, bytes); }
PoolUsage Usage() { return ThePool().Usage(); }
int64_t TakePeak() { return ThePool().TakePeak(); }
void ReleaseCached() { ThePool().ReleaseCached(); }

void* AllocateOn(int device, int64_t bytes) {
  return device == kPageable ? Allocate(bytes) : gpu::Allocate(device, bytes);
}

void FreeOn(int device, void* block, int64_t bytes) noexcept {
  if (device == kPageable) {
    Free(block, bytes);
  } else {
    gpu::Free(device, block);
  }
}

int CurrentDevice() {
  const gpu::Stream* const stream = gpu::Stream::Current();
  return stream != nullptr ? stream->device() : kPageable;
}

}  // namespace mxnet::storage
