// A stream of random bits, in the form that the standard library's distributions take.
#pragma once

#include <cstdint>

#include "kernel/math/random.h"

namespace mxnet::cpu {

class RandomBits {
 public:
  // NOLINTBEGIN(readability-identifier-naming)
  using result_type = uint64_t;
  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return UINT64_MAX; }
  // NOLINTEND(readability-identifier-naming)

  explicit RandomBits(math::random::Source stream) : words_(stream) {}

  uint64_t operator()() { return words_.Next(); }

 private:
  math::random::Words words_;
};

}  // namespace mxnet::cpu
