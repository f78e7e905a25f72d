#include "kernel/packed_weights.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/settings.h"
#include "base/shortage.h"

namespace mxnet {
namespace {

// Bounds the time of a sweep, however small the weights are.
constexpr size_t kMaxCopies = 4096;

struct Identity {
  uint64_t version;
  int64_t byte_offset;
  std::string layout;

  bool operator==(const Identity&) const = default;
};

// Not an LruCache, because it is bounded in bytes, and drops what can never be asked for again.
class Cache {
 public:
  PackedCopy Find(const Chunk& chunk, const Identity& identity) {
    const std::scoped_lock lock(mutex_);
    for (auto [at, end] = entries_.equal_range(chunk.id()); at != end; ++at) {
      if (at->second.identity != identity) continue;
      at->second.last_use = ++clock_;
      return at->second.copy;
    }
    return nullptr;
  }

  void Add(const Chunk& chunk, const Identity& identity, const PackedCopy& copy) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const auto& item) {
      const auto& [id, entry] = item;
      // Another thread may have packed the same weight in the meantime.
      return entry.source.expired() ||
             (id == chunk.id() &&
              (entry.identity.version != identity.version || entry.identity == identity));
    });
    entries_.emplace(chunk.id(), Entry{chunk.weak_from_this(), identity, copy, ++clock_});
    Trim();
  }

  void Drop(const Chunk& chunk) {
    const std::scoped_lock lock(mutex_);
    entries_.erase(chunk.id());
  }

  void Clear() {
    const std::scoped_lock lock(mutex_);
    entries_.clear();
  }

 private:
  struct Entry {
    std::weak_ptr<const engine::Var> source;
    Identity identity;
    PackedCopy copy;
    uint64_t last_use;
  };

  void Trim() {
    constexpr double kMegabyte = 1 << 20;
    const double limit =
        static_cast<double>(GetSetting(Setting::kPackedWeightMegabytes)) * kMegabyte;
    int64_t bytes = 0;
    for (const auto& item : entries_) bytes += item.second.copy->bytes();
    while (static_cast<double>(bytes) > limit || entries_.size() > kMaxCopies) {
      const auto oldest = std::ranges::min_element(
          entries_, {}, [](const auto& item) { return item.second.last_use; });
      bytes -= oldest->second.copy->bytes();
      entries_.erase(oldest);
    }
  }

  std::mutex mutex_;
  std::unordered_multimap<uint64_t, Entry> entries_;  // By the id of the chunk.
  uint64_t clock_ = 0;
};

Cache& TheCache() {
  static auto* const cache = [] {
    auto* const made = new Cache();
    AddCache([] { TheCache().Clear(); });
    return made;
  }();
  return *cache;
}

}  // namespace

PackedCopy PackedWeight(Weight weight, const CacheKey& layout, FunctionRef<PackedCopy()> pack) {
  if (!weight.is_cacheable()) return pack();
  const Chunk& chunk = weight.array.chunk();
  const Identity identity = {chunk.version(), weight.array.byte_offset(), layout.bytes()};
  PackedCopy copy = TheCache().Find(chunk, identity);
  if (!copy) {
    copy = pack();
    TheCache().Add(chunk, identity, copy);
  }
  return copy;
}

void DropPackedCopies(const Chunk& chunk) { TheCache().Drop(chunk); }

}  // namespace mxnet
