// The scalar functions that only mx.np has, in the form of those in scalar.h.
#pragma once

#include "kernel/math/scalar.h"

namespace mxnet::math {

// Their operators refuse floats, for which a loop is compiled all the same.
using OnIntegers = Traits<true, false, false, 1>;

struct BitwiseAnd : OnIntegers {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return T(int64_t(a) & int64_t(b));
  }
};

struct BitwiseOr : OnIntegers {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return T(int64_t(a) | int64_t(b));
  }
};

struct BitwiseXor : OnIntegers {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return T(int64_t(a) ^ int64_t(b));
  }
};

struct LeastCommonMultiple : ExactLibrary {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    const uint64_t left = Wrapping(Abs::Apply(int64_t(a)));
    const uint64_t right = Wrapping(Abs::Apply(int64_t(b)));
    uint64_t divisor = left;
    for (uint64_t rest = right; rest != 0;) {
      const uint64_t next = divisor % rest;
      divisor = rest;
      rest = next;
    }
    const uint64_t multiple = divisor == 0 ? 0 : left / divisor * right;
    return T(multiple);
  }
};

// Agrees with Modulo, which floor(a / b) would not where the quotient rounds up to a whole number.
struct FloorDivide : ExactLibrary {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    if (b == 0) return Divide::Apply(a, b);
    T rest = 0;
    T quotient = 0;
    if constexpr (kIsInteger<T>) {
      rest = b == -1 ? 0 : a % b;
      quotient = Divide::Apply(a, b);
    } else {
      rest = ::fmod(a, b);
      quotient = ::rint((a - rest) / b);
    }
    return rest != 0 && (rest < 0) != (b < 0) ? quotient - 1 : quotient;
  }
};

struct CopySign : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T size, T sign) {
    if constexpr (kIsInteger<T>) {
      return (size < 0) == (sign < 0) ? size : Negative::Apply(size);
    } else {
      return ::copysign(size, sign);
    }
  }
};

struct Atan2 : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T y, T x) {
    return ::atan2(y, x);
  }
};

// x * 2^exponent, also where the power alone would overflow. The exponent need not be whole.
struct Ldexp : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x, T exponent) {
    if (IsNan(exponent)) return exponent;
    const T bounded = Clip::Apply(exponent, T(-4096), T(4096));
    const T whole = ::trunc(bounded);
    return ::ldexp(x, static_cast<int>(whole)) * ::exp2(bounded - whole);
  }
};

struct RoundHalfEven : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::rint(x);
  }
};

}  // namespace mxnet::math
