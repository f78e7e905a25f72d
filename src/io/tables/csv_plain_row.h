// The quick way through a row of numbers as a program writes them, without splitting it first.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <type_traits>

#include "base/dtype.h"
#include "io/text/table.h"

namespace mxnet::io {

// Stores `value` if the type has room for it. A float may round, but not to infinity.
template <class T>
bool Store(double value, T& target) {
  if constexpr (std::is_integral_v<T>) {
    // The bound is a power of two, which a double holds exactly.
    const double bound = std::ldexp(1.0, std::numeric_limits<T>::digits);
    if (!(value >= static_cast<double>(std::numeric_limits<T>::min()) && value < bound)) {
      return false;
    }
    target = static_cast<T>(value);
    return static_cast<double>(target) == value;
  } else {
    target = static_cast<T>(static_cast<ComputeType<T>>(value));
    return std::isfinite(static_cast<ComputeType<T>>(target)) || !std::isfinite(value);
  }
}

// Appends the digits at `next` to `number`, which may wrap, and returns how many there were. They
// are taken as the bytes of a word, because a branch on each is mispredicted where lengths vary.
inline int64_t TakeDigits(const char*& next, const char* end, uint64_t& number) {
  static_assert(std::endian::native == std::endian::little);
  static constexpr std::array<uint64_t, 9> kShifts = {
      1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const char* const first = next;
  while (end - next >= 8) {
    uint64_t word = 0;
    std::memcpy(&word, next, 8);
    word ^= kEachByte * '0';
    // A byte above 9 has its top bit set, or gets it from the sum.
    const uint64_t others = (word | (word + (kEachByte * (0x7F - 9)))) & (kEachByte * 0x80);
    const int count = std::countr_zero(others) / 8;
    if (count == 0) return next - first;
    word <<= 8 * (8 - count);
    word = ((word * 10) + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = ((word * 100) + (word >> 16)) & 0x0000FFFF0000FFFF;
    number = (number * kShifts[count]) + (((word * 10'000) + (word >> 32)) & 0xFFFFFFFF);
    next += count;
    if (count < 8) return next - first;
  }
  for (; *next >= '0' && *next <= '9'; ++next) number = (number * 10) + (*next - '0');
  return next - first;
}

// `digits` times ten to the `exponent`, if one operation surely gives what rounds to the right T.
template <class T>
std::optional<double> Scaled(uint64_t digits, int64_t exponent) {
  // A double holds these exactly.
  static constexpr std::array<double, 23> kPowersOfTen = {
      1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
      1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (std::abs(exponent) >= std::ssize(kPowersOfTen)) return std::nullopt;
  const double power = kPowersOfTen[std::abs(exponent)];
  const auto whole = static_cast<double>(digits);
  const double value = exponent < 0 ? whole / power : whole * power;
  if (std::is_integral_v<T> && exponent != 0) return std::nullopt;
  if (digits <= uint64_t{1} << std::numeric_limits<double>::digits) return value;
  // `whole` was rounded too, so the last two bits are unsure. A float drops 29, and they matter
  // only if those are next to a half.
  constexpr uint64_t kHalf = 1 << 28;
  const uint64_t dropped = std::bit_cast<uint64_t>(value) % (2 * kHalf);
  if (std::is_same_v<T, float> && (dropped < kHalf - 4 || dropped > kHalf + 4)) return value;
  return std::nullopt;
}

// Reads a number such as -12, 0.5 or 1e-3 from `next`, and returns its end; or null for anything
// else. The line's ending, at `end`, stops every loop here.
template <class T>
const char* ReadPlainNumber(const char* next, const char* end, char decimal, T& target) {
  const bool is_negative = *next == '-';
  next += is_negative ? 1 : 0;
  const char* const start = next;
  uint64_t digits = 0;
  const int64_t whole = TakeDigits(next, end, digits);
  if (whole == 0) return nullptr;
  if (whole <= std::numeric_limits<double>::digits10 && *next != decimal && (*next | 0x20) != 'e') {
    const auto integer = static_cast<double>(static_cast<int64_t>(digits));
    return Store(is_negative ? -integer : integer, target) ? next : nullptr;
  }
  int64_t fraction = 0;
  if (*next == decimal) {
    fraction = TakeDigits(++next, end, digits);
    if (fraction == 0) return nullptr;
  }
  int64_t exponent = -fraction;
  if (*next == 'e' || *next == 'E') {
    const int64_t sign = *++next == '-' ? -1 : 1;
    if (*next == '-' || *next == '+') ++next;
    uint64_t size = 0;
    if (const int64_t length = TakeDigits(next, end, size); length == 0 || length > 3)
      return nullptr;
    exponent += sign * static_cast<int64_t>(size);
  }
  std::optional<double> value;
  if (whole + fraction <= std::numeric_limits<uint64_t>::digits10) {
    value = Scaled<T>(digits, exponent);
  }
  if (!value) {
    if (decimal != '.' || std::is_integral_v<T>) return nullptr;
    if (std::from_chars(start, next, value.emplace()).ec != std::errc()) return nullptr;
  }
  return Store(std::copysign(*value, is_negative ? -1.0 : 1.0), target) ? next : nullptr;
}

// False leaves the row to TableReader's cells, which read more forms and explain what they refuse.
template <class T>
bool ReadPlainRow(const TableReader& reader, std::span<T> values) {
  const char delimiter = reader.layout().delimiter;
  const char decimal = reader.decimal() != 0 ? reader.decimal() : '\x7F';
  if (reader.layout().margin > 0 || decimal == delimiter) return false;
  const char* next = reader.text().data();
  const char* const end = next + reader.text().size();
  for (T& value : values) {
    if (&value != values.data()) {
      if (next == end || *next != delimiter) return false;
      ++next;
    }
    while (*next == ' ') ++next;
    next = ReadPlainNumber(next, end, decimal, value);
    if (next == nullptr) return false;
  }
  while (next != end && (*next == delimiter || *next == ' ')) ++next;
  return next == end;
}

}  // namespace mxnet::io
