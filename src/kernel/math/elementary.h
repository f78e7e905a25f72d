// Exponentials, logarithms, tanh and erf. On the host the float versions have neither calls nor
// tables, so that a loop over any formula made of them vectorises. Each is within 3 units in the
// last place, and treats NaN, infinities and subnormals as the C library does.
#pragma once

#include "kernel/math/portable.h"

namespace mxnet::math::elementary {

template <class T>
MXNET_HOST_DEVICE T Exp(T x) {
  return ::exp(x);
}
template <class T>
MXNET_HOST_DEVICE T Expm1(T x) {
  return ::expm1(x);
}
template <class T>
MXNET_HOST_DEVICE T Log(T x) {
  return ::log(x);
}
template <class T>
MXNET_HOST_DEVICE T Log1p(T x) {
  return ::log1p(x);
}
template <class T>
MXNET_HOST_DEVICE T Tanh(T x) {
  return ::tanh(x);
}
template <class T>
MXNET_HOST_DEVICE T Erf(T x) {
  return ::erf(x);
}

#ifndef __CUDACC__

// log(2) in two parts. The first has so few bits that its product with an exponent is exact.
constexpr float kLn2High = 0x1.62ep-1F;
constexpr float kLn2Low = 3.19461849e-5F;

inline uint32_t Bits(float x) { return __builtin_bit_cast(uint32_t, x); }
inline float FromBits(uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline float PowerOfTwo(int32_t exponent) {
  return FromBits(static_cast<uint32_t>(exponent + 127) << 23);
}

// Lets NaN through.
inline float Clamp(float x, float low, float high) {
  const float raised = x < low ? low : x;
  return raised > high ? high : raised;
}

// first + x * (second + x * ...)
template <class... Rest>
float Horner([[maybe_unused]] float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + (x * Horner(x, rest...));
  }
}

// exp(x) = 2^exponent * (1 + fraction)
struct ExpParts {
  int32_t exponent;
  float fraction;
};

inline ExpParts SplitExp(float x) {
  // Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
  constexpr float kShift = 0x1.8p23F;
  const float shifted = (x * (1 / (kLn2High + kLn2Low))) + kShift;
  const float whole = shifted - kShift;
  const float r = (x - (whole * kLn2High)) - (whole * kLn2Low);
  // Taylor's series. With |r| <= log(2) / 2, the first term left out is below 2^-27.
  const float tail = Horner(r, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720, 1.F / 5040);
  return {static_cast<int32_t>(Bits(shifted) - Bits(kShift)), r + (r * r * tail)};
}

inline float Exp(float x) {
  const auto [exponent, fraction] = SplitExp(Clamp(x, -105, 89));
  // In two steps, because 2^exponent alone may be out of range when the result is not.
  const int32_t half = exponent >> 1;
  return (1 + fraction) * PowerOfTwo(half) * PowerOfTwo(exponent - half);
}

inline float Expm1(float x) {
  const auto [exponent, fraction] = SplitExp(Clamp(x, -20, 89));
  const float half_scale = PowerOfTwo(exponent - 1);
  const float scaled = 2 * ((half_scale * fraction) + (half_scale - 0.5F));
  return ::copysign(exponent == 0 ? fraction : scaled, x);
}

inline float Log(float x) {
  const bool is_subnormal = x < 0x1p-126F;
  const uint32_t bits = Bits(is_subnormal ? x * 0x1p24F : x);
  // x = 2^exponent * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)).
  const int32_t shift = static_cast<int32_t>(bits - Bits(static_cast<float>(kSqrtHalf))) >> 23;
  const float f = FromBits(bits - (static_cast<uint32_t>(shift) << 23)) - 1;
  const float exponent = static_cast<float>(shift) - (is_subnormal ? 24.F : 0.F);
  // log(1 + f) = 2 atanh(s) = 2s + 2s^3/3 + ..., and 2s = f - s f.
  const float s = f / (2 + f);
  const float tail = s * s * Horner(s * s, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
  const float result = (exponent * kLn2High) + (f - ((s * (f - tail)) - (exponent * kLn2Low)));
  const float outside = x == 0 ? -INFINITY : NAN;
  const float positive = x == INFINITY ? x : result;
  return x > 0 ? positive : outside;
}

inline float Log1p(float x) {
  const float sum = 1 + x;
  // What the addition rounded away, times the slope of the logarithm. It is NaN at both ends.
  const float correction = (x - (sum - 1)) / sum;
  const float result = Log(sum) + (IsNan(correction) ? 0 : correction);
  return x == 0 ? x : result;
}

inline float Tanh(float x) {
  const float grown = Expm1(2 * Clamp(::fabs(x), 0, 10));
  return ::copysign(grown / (grown + 2), x);
}

inline float Erf(float x) {
  const float size = Clamp(::fabs(x), 0, 4);
  // erf(x) / x on [0, 1], interpolated at the Chebyshev points of x^2.
  const float near =
      size + (size * Horner(size * size, 0.12837917F, -0.37612626F, 0.11283594F, -0.026854211F,
                            0.0051890872F, -0.00080168643F, 7.875875e-05F));
  // log(erfc(x)) on [1, 4], by least squares weighted with erfc(x).
  const float far = 1 - Exp(Horner(size - 1, -1.8496056F, -2.6389663F, -0.8431234F, -0.041484173F,
                                   0.009866796F, -0.0018105332F, 0.00018192994F));
  return ::copysign(size < 1 ? near : far, x);
}

#endif

}  // namespace mxnet::math::elementary
