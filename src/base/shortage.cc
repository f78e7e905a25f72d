#include "base/shortage.h"

#include <sys/mman.h>

#include <atomic>

#include "base/error.h"

namespace mxnet {
namespace {

struct Cache {
  void (*release)();
  const Cache* earlier;
};

// A list without a lock, which a fork could leave held.
std::atomic<const Cache*> latest_cache = nullptr;

}  // namespace

bool HasRoom(int64_t bytes) {
  // Writable, so that every kind of limit counts it. No page is touched.
  bytes += kHeadroomBytes;
  void* const trial =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  return true;
}

void AddCache(void (*release)()) {
  auto* const cache = new Cache{release, latest_cache.load()};
  while (!latest_cache.compare_exchange_weak(cache->earlier, cache)) {
  }
}

void ReleaseCaches() {
  for (const Cache* cache = latest_cache; cache != nullptr; cache = cache->earlier) {
    cache->release();
  }
}

void RequireRoom(int64_t bytes, std::string_view purpose) {
  if (HasRoom(bytes)) return;
  ReleaseCaches();
  Require(HasRoom(bytes), "out of memory: there is no room for ", purpose);
}

}  // namespace mxnet
