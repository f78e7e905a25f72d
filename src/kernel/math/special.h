// Special functions that the C library lacks, in double precision.
#pragma once

#include "kernel/math/portable.h"

namespace mxnet::math::special {

MXNET_HOST_DEVICE inline double LogGamma(double x) {
#ifdef __CUDACC__
  return ::lgamma(x);
#else
  int sign = 0;  // Plain lgamma writes this to a global, on which threads would race.
  return ::lgamma_r(x, &sign);
#endif
}

MXNET_HOST_DEVICE inline double ErfInverse(double y) {
  const double size = ::fabs(y);
  if (size == 1) return y / (1 - size);
  // Solving erf(x)^2 = 1 - exp(-x^2 (4/pi + a x^2) / (1 + a x^2)), which roughly holds, gives three
  // digits. Near 0, where that would cancel, the tangent does as well.
  constexpr double kA = 0.147;
  const double log_rest = ::log1p(-size * size);
  const double middle = (2 / (kPi * kA)) + (log_rest / 2);
  double x = size < 0.01 ? size / kTwoOverSqrtPi
                         : ::sqrt(::sqrt((middle * middle) - (log_rest / kA)) - middle);
  // Each step of Halley's method triples the digits.
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? ::erf(x) - size : (1 - size) - ::erfc(x);
    x -= excess / ((kTwoOverSqrtPi * ::exp(-x * x)) + (x * excess));
  }
  return ::copysign(x, y);
}

// For x >= 0: the recurrence raises x to where the asymptotic series converges quickly.
MXNET_HOST_DEVICE inline double PolygammaOfPositive(int order, double x) {
  // With n = order, the result is (-1)^(n+1) n! times the sum of (x + k)^-(n+1) over k >= 0.
  double sum = 0;
  while (x < 20 + order) {
    sum += ::pow(x, -1.0 - order);
    x += 1;
  }
  // The rest of that sum, by the Euler-Maclaurin formula.
  const double power = ::pow(x, -1.0 - order);
  sum += (order == 0 ? -::log(x) : ::pow(x, -1.0 * order) / order) + (power / 2);
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): NVRTC has no std::array.
  const double bernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730};
  double term = power * (order + 1) / (2 * x);
  double k = 2;
  for (const double number : bernoulli) {
    sum += number * term;
    term *= (order + k) * (order + k + 1) / ((k + 1) * (k + 2) * x * x);
    k += 2;
  }
  return (order % 2 == 0 ? -sum : sum) * ::tgamma(order + 1.0);
}

// The derivative of log(gamma(x)) of order `order` + 1.
MXNET_HOST_DEVICE inline double Polygamma(int order, double x) {
  if (x >= 0) return PolygammaOfPositive(order, x);
  // By the reflection formula, psi(x) - (-1)^n psi(1 - x) has period 1.
  const double fraction = x - ::floor(x);
  const double mirrored =
      PolygammaOfPositive(order, 1 - x) - PolygammaOfPositive(order, 1 - fraction);
  return PolygammaOfPositive(order, fraction) + (order % 2 == 0 ? mirrored : -mirrored);
}

}  // namespace mxnet::math::special
