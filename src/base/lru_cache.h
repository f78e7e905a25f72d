#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "base/shape.h"

namespace mxnet {

// The bytes of everything that a cached value depends on.
class CacheKey {
 public:
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  CacheKey& operator<<(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    return *this;
  }
  CacheKey& operator<<(std::string_view text) {
    *this << text.size();
    bytes_.append(text);
    return *this;
  }
  CacheKey& operator<<(const Dims& dims) {
    return *this << std::string_view(reinterpret_cast<const char*>(dims.data()),
                                     dims.size() * sizeof(int64_t));
  }
  CacheKey& operator<<(const Shape& shape) { return *this << shape.dims(); }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// A thread-safe cache that forgets what was used least recently.
template <class Value>
class LruCache {
 public:
  // `make` returns a shared_ptr. It runs unlocked, so two threads may both make a missing value.
  template <class Make>
  std::shared_ptr<Value> GetOrMake(const CacheKey& key, size_t capacity, const Make& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = index_.find(key.bytes()); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->second;
    }
    lock.unlock();
    std::shared_ptr<Value> value = make();
    lock.lock();
    if (!index_.contains(key.bytes())) {
      entries_.emplace_front(key.bytes(), value);
      index_.emplace(entries_.front().first, entries_.begin());
    }
    while (entries_.size() > capacity) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    return value;
  }

  size_t size() const {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
  }

 private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<Value>>>;

  mutable std::mutex mutex_;
  Entries entries_;  // Most recently used first.
  std::unordered_map<std::string_view, typename Entries::iterator> index_;
};

}  // namespace mxnet
