// The random choices made for one image. They depend on its stream alone, and so neither on the
// thread that makes them nor on the standard library.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "storage/random.h"

namespace mxnet::io {

class Dice {
 public:
  explicit Dice(RandomStream stream) : stream_(stream) {}

  uint64_t Bits() {
    const auto words = stream_.Bits(draws_++);
    return (uint64_t{words[0]} << 32) | words[1];
  }
  // The bounds may come in either order.
  double Between(double one, double other) {
    return one + ((other - one) * static_cast<double>(Bits() >> 11) * 0x1p-53);
  }
  double Within(double radius) { return Between(-radius, radius); }
  // From `low` to `high`, both included.
  int64_t Integer(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(Bits() % static_cast<uint64_t>(high - low + 1));
  }
  bool Chance(double probability) { return Between(0, 1) < probability; }
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(Between(1, 0)));
    return radius * std::cos(Within(std::numbers::pi));
  }
  template <class Items>
  void Shuffle(Items& items) {
    for (int64_t last = std::ssize(items) - 1; last > 0; --last) {
      std::swap(items[last], items[Integer(0, last)]);
    }
  }

 private:
  RandomStream stream_;
  uint64_t draws_ = 0;
};

}  // namespace mxnet::io
