// The sizes of the blocks in the host's pool. A freed block serves only requests of its own class.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "storage/buffer.h"

namespace mxnet::storage {

// Four sizes for each power of two, so that under a fifth of a block is wasted.
struct SizeClass {
  explicit SizeClass(int64_t request) {
    const auto last = static_cast<uint64_t>(std::max(request, kAlignment) - 1);
    const int shift = static_cast<int>(std::bit_width(last)) - 3;
    const uint64_t quarters = (last >> shift) + 1;  // 5 to 8.
    index = (4 * shift) + static_cast<int>(quarters - 5);
    bytes = static_cast<int64_t>(quarters << shift);
  }
  int index;
  int64_t bytes;
};

}  // namespace mxnet::storage
