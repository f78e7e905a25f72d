// AddressSanitizer knows only what malloc hands out. Whatever divides or reuses memory tells it
// here which bytes are out of bounds. In any other build these do nothing.
#pragma once

#include <cstdint>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define MXNET_POISONS
#endif
#endif

namespace mxnet::storage {

#ifdef MXNET_POISONS
constexpr bool kPoisons = true;
inline void Poison(const void* first, int64_t bytes) { __asan_poison_memory_region(first, bytes); }
inline void Unpoison(const void* first, int64_t bytes) {
  __asan_unpoison_memory_region(first, bytes);
}
#else
constexpr bool kPoisons = false;
inline void Poison(const void* /*first*/, int64_t /*bytes*/) {}
inline void Unpoison(const void* /*first*/, int64_t /*bytes*/) {}
#endif

}  // namespace mxnet::storage
