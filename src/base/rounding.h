// Counting in groups. The count is not negative, and the size is positive.
#pragma once

#include <cstdint>

namespace mxnet {

constexpr int64_t DivideUp(int64_t count, int64_t size) {
  return (count / size) + (count % size != 0 ? 1 : 0);  // The usual sum could overflow.
}

constexpr int64_t RoundUp(int64_t count, int64_t size) { return DivideUp(count, size) * size; }

}  // namespace mxnet
