// The scalar functions behind the element-wise operators. This folder includes no other header of
// the library, so that a device compiler such as NVRTC can read it too.
//
// Each function is a struct with a static Apply for float, double and perhaps int64_t. Its base
// says how it may be compiled. Integer arithmetic wraps around, and never traps.
#pragma once

#include "kernel/math/elementary.h"
#include "kernel/math/special.h"

namespace mxnet::math {

template <bool TakesIntegers, bool VectorizesFloat, bool VectorizesDouble, int Work>
struct Traits {
  static constexpr bool kTakesIntegers = TakesIntegers;
  static constexpr bool kVectorizesFloat = VectorizesFloat;
  static constexpr bool kVectorizesDouble = VectorizesDouble;
  static constexpr int kWork = Work;  // Relative to an addition.
};

using Exact = Traits<true, true, true, 1>;         // A few instructions, on integers too.
using Simple = Traits<false, true, true, 1>;       // A few instructions, on reals.
using Polynomial = Traits<false, true, false, 4>;  // Built on elementary.h.
using Library = Traits<false, false, false, 32>;   // Calls the C library.
using ExactLibrary = Traits<true, false, false, 32>;

// Arithmetic.

struct Add : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return T(Wrapping(a) + Wrapping(b));
  }
};

struct Subtract : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return T(Wrapping(a) - Wrapping(b));
  }
};

struct Multiply : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return T(Wrapping(a) * Wrapping(b));
  }
};

struct Negative : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return T(-Wrapping(x));
  }
};

// Integers round towards zero, and give 0 for a divisor of 0.
struct Divide : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    if constexpr (kIsInteger<T>) {
      if (b == 0) return 0;
      if (b == -1) return Negative::Apply(a);
    }
    return a / b;
  }
};

// Has the sign of the divisor, and is 0 for a divisor of 0.
struct Modulo : ExactLibrary {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    if (b == 0) return 0;
    T rest = 0;
    if constexpr (kIsInteger<T>) {
      rest = b == -1 ? 0 : a % b;
    } else {
      rest = ::fmod(a, b);
    }
    if (rest == 0) return 0;
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

struct Power : ExactLibrary {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T base, T exponent) {
    if constexpr (kIsInteger<T>) {
      if (exponent < 0 && base != 1 && base != -1) return 0;
      T result = 1;
      for (auto bits = Wrapping(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) result = Multiply::Apply(result, base);
        base = Multiply::Apply(base, base);
      }
      return result;
    } else {
      return ::pow(base, exponent);
    }
  }
};

// NaN wins in both of these.
struct Maximum : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a > b || IsNan(a) ? a : b;
  }
};

struct Minimum : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a < b || IsNan(a) ? a : b;
  }
};

struct Hypot : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return ::hypot(a, b);
  }
};

struct Clip : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x, T low, T high) {
    if (x > high) return high;
    return x < low ? low : x;
  }
};

struct Abs : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    if constexpr (kIsInteger<T>) {
      return x < 0 ? Negative::Apply(x) : x;
    } else {
      return ::fabs(x);
    }
  }
};

// NaN gives 0.
struct Sign : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    if (x > 0) return 1;
    return x < 0 ? T(-1) : T(0);
  }
};

struct Square : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return Multiply::Apply(x, x);
  }
};

struct Reciprocal : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return Divide::Apply(T(1), x);
  }
};

// Comparison and logic, with 1 for true.

struct Equal : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a == b ? T(1) : T(0);
  }
};

struct NotEqual : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a != b ? T(1) : T(0);
  }
};

struct Greater : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a > b ? T(1) : T(0);
  }
};

struct GreaterEqual : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a >= b ? T(1) : T(0);
  }
};

struct Less : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a < b ? T(1) : T(0);
  }
};

struct LessEqual : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a <= b ? T(1) : T(0);
  }
};

struct LogicalAnd : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a != 0 && b != 0 ? T(1) : T(0);
  }
};

struct LogicalOr : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return a != 0 || b != 0 ? T(1) : T(0);
  }
};

struct LogicalXor : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T a, T b) {
    return (a != 0) != (b != 0) ? T(1) : T(0);
  }
};

struct LogicalNot : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return x == 0 ? T(1) : T(0);
  }
};

struct Select : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T condition, T a, T b) {
    return condition != 0 ? a : b;
  }
};

// Rounding.

struct Floor : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::floor(x);
  }
};

struct Ceil : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::ceil(x);
  }
};

struct Truncate : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::trunc(x);
  }
};

struct RoundHalfAway : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    const T whole = ::trunc(x);
    return ::fabs(x - whole) >= T(0.5) ? whole + ::copysign(T(1), x) : whole;
  }
};

struct RoundHalfDown : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    const T whole = ::trunc(x);
    if (x - whole > T(0.5)) return whole + 1;
    return x - whole <= T(-0.5) ? whole - 1 : whole;
  }
};

// Roots, exponentials and logarithms.

struct Sqrt : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::sqrt(x);
  }
};

struct ReciprocalSqrt : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return 1 / ::sqrt(x);
  }
};

struct Cbrt : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::cbrt(x);
  }
};

struct ReciprocalCbrt : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return 1 / ::cbrt(x);
  }
};

struct Exp : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return elementary::Exp(x);
  }
};

struct Expm1 : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return elementary::Expm1(x);
  }
};

struct Log : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return elementary::Log(x);
  }
};

struct Log1p : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return elementary::Log1p(x);
  }
};

struct Log2 : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::log2(x);
  }
};

struct Log10 : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::log10(x);
  }
};

// Trigonometric and hyperbolic functions.

struct Sin : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::sin(x);
  }
};

struct Cos : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::cos(x);
  }
};

struct Tan : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::tan(x);
  }
};

struct Asin : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::asin(x);
  }
};

struct Acos : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::acos(x);
  }
};

struct Atan : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::atan(x);
  }
};

struct Sinh : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::sinh(x);
  }
};

struct Cosh : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::cosh(x);
  }
};

struct Asinh : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::asinh(x);
  }
};

struct Acosh : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::acosh(x);
  }
};

struct Atanh : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::atanh(x);
  }
};

struct Tanh : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return elementary::Tanh(x);
  }
};

struct Degrees : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return x * T(180 / kPi);
  }
};

struct Radians : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return x * T(kPi / 180);
  }
};

// Special functions.

struct Erf : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return elementary::Erf(x);
  }
};

struct ErfInverse : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return T(special::ErfInverse(x));
  }
};

struct Gamma : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return ::tgamma(x);
  }
};

struct LogGamma : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return T(special::LogGamma(x));
  }
};

struct Polygamma : Library {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T order, T x) {
    return T(special::Polygamma(static_cast<int>(order), x));
  }
};

// Activations and losses.

struct Relu : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return x <= 0 ? T(0) : x;
  }
};

struct LeakyRelu : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x, T slope) {
    return x > 0 ? x : x * slope;
  }
};

struct Elu : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x, T alpha, T scale) {
    const T below = alpha * elementary::Expm1(x);
    return scale * (x > 0 ? x : below);
  }
};

struct Gelu : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return T(0.5) * x * (1 + elementary::Erf(x * T(kSqrtHalf)));
  }
};

struct Sigmoid : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return 1 / (1 + elementary::Exp(-x));
  }
};

struct HardSigmoid : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x, T alpha, T beta) {
    return Clip::Apply((alpha * x) + beta, T(0), T(1));
  }
};

// log(1 + exp(x)), in a form that cannot overflow.
struct SoftRelu : Polynomial {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return Relu::Apply(x) + elementary::Log1p(elementary::Exp(-::fabs(x)));
  }
};

struct SoftSign : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x) {
    return x / (1 + ::fabs(x));
  }
};

struct SmoothL1 : Simple {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T x, T sigma_squared) {
    const T size = ::fabs(x);
    return size * sigma_squared > 1 ? size - (T(0.5) / sigma_squared)
                                    : T(0.5) * sigma_squared * x * x;
  }
};

// Where the output is not positive it is 0 or NaN, and so is the result.
struct ReluGradient : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T gradient, T output) {
    return output > 0 ? gradient : output;
  }
};

struct ClipGradient : Exact {
  template <class T>
  MXNET_HOST_DEVICE static T Apply(T gradient, T x, T low, T high) {
    return x > high || x < low ? T(0) : gradient;
  }
};

}  // namespace mxnet::math
