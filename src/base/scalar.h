#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "base/dtype.h"
#include "base/text.h"

namespace mxnet {

// Converts one value between element types. A real becomes an integer by truncation and then wraps
// around, as in NumPy. NaN, and reals beyond 64 bits, count as the lowest 64-bit integer, where a
// plain cast would be undefined.
template <class To, class From>
To ConvertValue(From value) {
  if constexpr (IsHalf(kDTypeOf<From>)) {
    return ConvertValue<To>(static_cast<float>(value));
  } else if constexpr (IsHalf(kDTypeOf<To>)) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    const bool fits = std::abs(value) < static_cast<From>(0x1p63);
    return static_cast<To>(fits ? static_cast<int64_t>(value)
                                : std::numeric_limits<int64_t>::min());
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
  }
}

// A number given as a parameter. An integer stays exact, even beyond 2^53.
struct Scalar {
  double real = 0;
  int64_t integer = 0;
  bool is_integer = true;

  static Scalar Integer(int64_t value) { return {static_cast<double>(value), value, true}; }
  static Scalar Real(double value) { return {value, 0, false}; }

  template <class T>
  T As() const {
    return is_integer && std::is_integral_v<T> ? ConvertValue<T>(integer) : ConvertValue<T>(real);
  }
};

inline std::string ToString(const Scalar& scalar) {
  return scalar.is_integer ? std::to_string(scalar.integer) : NumberText(scalar.real);
}

}  // namespace mxnet
