// Running short of memory without ending the process. OpenMP, OpenBLAS and the C library abort
// where an allocation fails, so the library looks for room before it lets them ask.
#pragma once

#include <cstdint>
#include <string_view>

namespace mxnet {

// What arrays leave free, for the small allocations that have no way to report a failure.
constexpr int64_t kHeadroomBytes = 16 << 20;

// Whether the system would give the process this many more bytes, with the headroom on top.
bool HasRoom(int64_t bytes);

// `release` gives up memory that is kept only for speed. Any thread may call it.
void AddCache(void (*release)());
// The latest goes first, since it may have its memory from an earlier one.
void ReleaseCaches();

// Releases the caches if that is needed, and throws if it is not enough.
void RequireRoom(int64_t bytes, std::string_view purpose);

}  // namespace mxnet
