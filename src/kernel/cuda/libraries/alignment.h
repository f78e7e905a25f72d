// Most of the libraries' functions are not told how their arrays are aligned, so they get no
// unusual ones. A misaligned access would end all work on the GPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace mxnet::cuda {

inline bool AreAligned(std::initializer_list<const void*> arrays) {
  return std::ranges::all_of(
      arrays, [](const void* array) { return reinterpret_cast<uintptr_t>(array) % 16 == 0; });
}

}  // namespace mxnet::cuda
