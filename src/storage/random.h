// The random resource. A call reserves a stream when it is issued, and a draw is a pure function of
// the stream and the draw's index. So results depend on neither scheduling nor the thread count,
// and random operators need no engine variable that would order them or carry errors between them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/context.h"

namespace mxnet {

struct RandomStream {
  uint64_t key = 0;
  uint64_t number = 0;

  // The stream `offset` places on, among those reserved together.
  RandomStream operator+(uint64_t offset) const { return {key, number + offset}; }

  // 128 random bits for each `index`, by Philox4x32-10 (Salmon et al., SC 2011).
  std::array<uint32_t, 4> Bits(uint64_t index) const {
    const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
    const auto high = [](uint64_t word) { return static_cast<uint32_t>(word >> 32); };
    std::array<uint32_t, 4> state = {low(index), high(index), low(number), high(number)};
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * state[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * state[2];
      state = {high(second) ^ state[1] ^ (low(key) + (round * 0x9E3779B9U)), low(second),
               high(first) ^ state[3] ^ (high(key) + (round * 0xBB67AE85U)), low(first)};
    }
    return state;
  }
};

// Reserves `count` consecutive streams of the context's generator, and returns the first.
RandomStream ReserveRandomStreams(Context context, uint64_t count);

// Seeds one context's generator, or all. Seeded together, contexts draw different numbers;
// seeded one by one with the same seed, they draw the same.
void SeedRandom(uint64_t seed, std::optional<Context> context);

}  // namespace mxnet
