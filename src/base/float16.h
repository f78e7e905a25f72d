// The two 16-bit floats. They only store: arithmetic happens after widening to float.
#pragma once

#include <bit>
#include <cstdint>

namespace mxnet {

// IEEE 754 binary16. Narrowing rounds to nearest, ties to even.
struct Float16 {
  uint16_t bits;

  Float16() = default;
  explicit Float16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = wide & 0x7FFFFFFFU;
    uint32_t narrow = 0;
    if (magnitude > 0x7F800000U) {
      narrow = 0x7E00U | ((magnitude >> 13) & 0x3FFU);  // A quiet NaN with the payload's top.
    } else if (magnitude >= 0x47800000U) {              // 2^16 and above.
      narrow = 0x7C00U;
    } else if (magnitude < 0x38800000U) {  // Below 2^-14.
      // The spacing of floats near 0.5 is 2^-24, that of subnormal halves, so the add rounds.
      narrow = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      const uint32_t rebiased = magnitude - ((127U - 15U) << 23);
      narrow = (rebiased + 0xFFFU + ((rebiased >> 13) & 1U)) >> 13;
    }
    bits = static_cast<uint16_t>(((wide >> 16) & 0x8000U) | narrow);
  }

  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7FFFU;
    uint32_t wide = 0;
    if (magnitude >= 0x7C00U) {
      wide = 0x7F800000U | (magnitude << 13);
    } else if (magnitude < 0x400U) {
      wide = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    } else {
      wide = (magnitude << 13) + ((127U - 15U) << 23);
    }
    return std::bit_cast<float>(((bits & 0x8000U) << 16) | wide);
  }
};

// The top half of a float. Narrowing rounds to nearest, ties to even.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const bool is_nan = (wide & 0x7FFFFFFFU) > 0x7F800000U;
    const uint32_t rounded = is_nan ? wide | 0x400000U : wide + 0x7FFFU + ((wide >> 16) & 1U);
    bits = static_cast<uint16_t>(rounded >> 16);
  }

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace mxnet
