// What the scalar math needs from its compiler, whether that is the host's or NVRTC, which has no
// standard headers but declares the C math functions itself.
#pragma once

#ifdef __CUDACC_RTC__
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
#else
// The C headers put the overloads for float in the global namespace, where NVRTC has them.
#include <math.h>    // NOLINT(modernize-deprecated-headers)
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)
#endif

#ifdef __CUDACC__
#define MXNET_HOST_DEVICE __host__ __device__
#else
#define MXNET_HOST_DEVICE
#endif

namespace mxnet::math {

// NOLINTBEGIN(modernize-use-std-numbers)
constexpr double kPi = 3.14159265358979323846;
constexpr double kSqrtHalf = 0.70710678118654752440;
constexpr double kTwoOverSqrtPi = 1.12837916709551257390;
// NOLINTEND(modernize-use-std-numbers)

template <class T>
constexpr bool kIsInteger = T(1) / 2 == 0;

// The value in a type whose overflow is defined.
template <class T>
MXNET_HOST_DEVICE auto Wrapping(T value) {
  if constexpr (kIsInteger<T>) {
    return static_cast<uint64_t>(value);
  } else {
    return value;
  }
}

template <class T>
MXNET_HOST_DEVICE bool IsNan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

}  // namespace mxnet::math
