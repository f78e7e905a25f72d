// Mathematical functions of one array. Integer data gives integer results, truncated if need be.
#include <numbers>

#include "kernel/cpu/convert.h"
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

// A derivative: from the incoming gradient and the one forward value that it needs.
using Chain = Value (*)(Value grad, Value saved);

template <class Function, Chain Rule>
OpDefinition FromInput(Names names, std::string_view doc) {
  return RegisterUnary<Function>(names, doc).Gradient({.inputs = {0}}, [](GradientCall& call) {
    call.Set(0, Rule(call.grad(), call.input(0)));
  });
}

template <class Function, Chain Rule>
OpDefinition FromOutput(Names names, std::string_view doc) {
  return RegisterUnary<Function>(names, doc).Gradient({.outputs = {0}}, [](GradientCall& call) {
    call.Set(0, Rule(call.grad(), call.output()));
  });
}

template <class Function>
void Linear(Names names, std::string_view doc) {
  RegisterUnary<Function>(names, doc).Gradient(Saves{}, [](GradientCall& call) {
    call.Set(0, Call(call.attrs.op().name, {call.grad()}));
  });
}

// Integers are copied, because float64 cannot hold them all.
template <class Function>
void Rounding(Names names, std::string_view doc) {
  OfOneInput(RegisterNames(names, doc))
      .Compute([](const KernelCall& call) {
        if (IsFloat(call.inputs[0].dtype)) {
          UnaryKernel<Function>(call);
        } else {
          OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]);
        }
      })
      .Portable()
      .StopGradient();
}

Value Square(Value x) { return Call("square", {x}); }
Value Rsqrt(Value x) { return Call("rsqrt", {x}); }
// 1 - x^2, without cancellation near 1.
Value OneMinusSquare(Value x) { return (1 - x) * (1 + x); }
Value Polygamma(int64_t order, Value x) { return Call("_polygamma", {x}, {{"order", order}}); }

struct PolygammaParams {
  int64_t order;

  static void Declare(Fields<PolygammaParams>& fields) {
    fields.Optional("order", &PolygammaParams::order, "0", "0 gives the digamma function.");
  }
  // The result has the factor order!, which overflows beyond this.
  void Check() const {
    Require(order >= 0 && order <= 170, "order is ", order, "; expected 0 to 170");
  }
};

void RegisterAlgebraic() {
  Linear<math::Negative>({"negative", "_sparse_negative"}, "-data.");
  FromInput<math::Abs, [](Value g, Value x) { return g * Call("sign", {x}); }>(
      {"abs", "_sparse_abs"}, "The absolute value.");
  RegisterUnary<math::Sign>({"sign", "_sparse_sign"},
                            "1 where data is positive, -1 where it is negative, else 0.")
      .StopGradient();
  RegisterUnary<math::LogicalNot>({"logical_not"}, "1 where data is 0, else 0.").StopGradient();
  FromInput<math::Square, [](Value g, Value x) { return g * x * 2; }>({"square", "_sparse_square"},
                                                                      "data * data.")
      .MixedPrecision(Precision::kSingle);
  FromOutput<math::Reciprocal, [](Value g, Value y) { return -g * y * y; }>({"reciprocal"},
                                                                            "1 / data.")
      .MixedPrecision(Precision::kSingle);
  FromOutput<math::Sqrt, [](Value g, Value y) { return g / (y * 2); }>({"sqrt", "_sparse_sqrt"},
                                                                       "The square root.");
  FromOutput<math::ReciprocalSqrt, [](Value g, Value y) { return g * y * y * y / -2; }>(
      {"rsqrt", "_sparse_rsqrt"}, "1 / sqrt(data).")
      .MixedPrecision(Precision::kSingle);
  FromOutput<math::Cbrt, [](Value g, Value y) { return g / (Square(y) * 3); }>(
      {"cbrt", "_sparse_cbrt"}, "The cube root.");
  FromOutput<math::ReciprocalCbrt, [](Value g, Value y) { return g * Square(Square(y)) / -3; }>(
      {"rcbrt"}, "1 / cbrt(data).")
      .MixedPrecision(Precision::kSingle);

  Rounding<math::Floor>({"floor", "_sparse_floor"}, "Rounds down.");
  Rounding<math::Ceil>({"ceil", "_sparse_ceil"}, "Rounds up.");
  Rounding<math::Truncate>({"trunc", "_sparse_trunc"}, "Rounds towards zero.");
  Rounding<math::Truncate>({"fix", "_sparse_fix"}, "Rounds towards zero.");
  Rounding<math::RoundHalfAway>({"round", "_sparse_round"},
                                "Rounds to the nearest integer, and ties away from zero.");
  Rounding<math::RoundHalfDown>({"rint", "_sparse_rint"},
                                "Rounds to the nearest integer, and ties down.");
}

void RegisterExponential() {
  FromOutput<math::Exp, [](Value g, Value y) { return g * y; }>({"exp", "_sparse_exp"},
                                                                "e to the power of data.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Expm1, [](Value g, Value x) { return g * Call("exp", {x}); }>(
      {"expm1", "_sparse_expm1"}, "exp(data) - 1, accurate near 0.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Log, [](Value g, Value x) { return g / x; }>({"log", "_sparse_log"},
                                                               "The natural logarithm.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Log1p, [](Value g, Value x) { return g / (x + 1); }>(
      {"log1p", "_sparse_log1p"}, "log(1 + data), accurate near 0.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Log2, [](Value g, Value x) { return g / x * std::numbers::log2e; }>(
      {"log2", "_sparse_log2"}, "The logarithm to base 2.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Log10, [](Value g, Value x) { return g / x * std::numbers::log10e; }>(
      {"log10", "_sparse_log10"}, "The logarithm to base 10.")
      .MixedPrecision(Precision::kSingle);
}

void RegisterTrigonometric() {
  Linear<math::Degrees>({"degrees", "_sparse_degrees"}, "Converts radians to degrees.");
  Linear<math::Radians>({"radians", "_sparse_radians"}, "Converts degrees to radians.");
  FromInput<math::Sin, [](Value g, Value x) { return g * Call("cos", {x}); }>(
      {"sin", "_sparse_sin"}, "The sine.");
  FromInput<math::Cos, [](Value g, Value x) { return -g * Call("sin", {x}); }>(
      {"cos", "_sparse_cos"}, "The cosine.");
  FromOutput<math::Tan, [](Value g, Value y) { return g * (1 + Square(y)); }>(
      {"tan", "_sparse_tan"}, "The tangent.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Asin, [](Value g, Value x) { return g * Rsqrt(OneMinusSquare(x)); }>(
      {"arcsin", "_sparse_arcsin"}, "The inverse sine.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Acos, [](Value g, Value x) { return -g * Rsqrt(OneMinusSquare(x)); }>(
      {"arccos", "_sparse_arccos"}, "The inverse cosine.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Atan, [](Value g, Value x) { return g / (1 + Square(x)); }>(
      {"arctan", "_sparse_arctan"}, "The inverse tangent.");

  FromInput<math::Sinh, [](Value g, Value x) { return g * Call("cosh", {x}); }>(
      {"sinh", "_sparse_sinh"}, "The hyperbolic sine.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Cosh, [](Value g, Value x) { return g * Call("sinh", {x}); }>(
      {"cosh", "_sparse_cosh"}, "The hyperbolic cosine.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Asinh, [](Value g, Value x) {
    return g / CallWithScalar("_hypot_scalar", x, 1);
  }>({"arcsinh", "_sparse_arcsinh"}, "The inverse hyperbolic sine.");
  FromInput<math::Acosh, [](Value g, Value x) { return g * Rsqrt(x - 1) * Rsqrt(x + 1); }>(
      {"arccosh", "_sparse_arccosh"}, "The inverse hyperbolic cosine.");
  FromInput<math::Atanh, [](Value g, Value x) { return g / OneMinusSquare(x); }>(
      {"arctanh", "_sparse_arctanh"}, "The inverse hyperbolic tangent.")
      .MixedPrecision(Precision::kSingle);
}

void RegisterSpecial() {
  FromInput<math::Erf, [](Value g, Value x) {
    return g * Call("exp", {-Square(x)}) * math::kTwoOverSqrtPi;
  }>({"erf", "_npx_erf"}, "The error function.");
  FromOutput<math::ErfInverse,
             [](Value g, Value y) { return g * Call("exp", {Square(y)}) / math::kTwoOverSqrtPi; }>(
      {"erfinv", "_npx_erfinv"}, "The inverse of the error function.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::Gamma, [](Value g, Value x) { return g * Call("gamma", {x}) * Polygamma(0, x); }>(
      {"gamma", "_sparse_gamma", "_npx_gamma"}, "The gamma function.")
      .MixedPrecision(Precision::kSingle);
  FromInput<math::LogGamma, [](Value g, Value x) { return g * Polygamma(0, x); }>(
      {"gammaln", "_npx_gammaln", "_sparse_gammaln"}, "log(abs(gamma(data))).")
      .MixedPrecision(Precision::kSingle);

  OfOneInput(Register<PolygammaParams>("_polygamma", "The derivatives of gammaln."))
      .Compute([](const KernelCall& call) {
        const Tensor& output = call.outputs[0];
        cpu::Constant order(Scalar::Integer(call.params<PolygammaParams>().order), output.dtype);
        Map<math::Polygamma>(output, order, call.inputs[0]);
      })
      .Portable()
      .Work(ElementwiseWork<math::Polygamma>)
      .Gradient({.inputs = {0}},
                [](GradientCall& call) {
                  const int64_t order = call.params<PolygammaParams>().order;
                  call.Set(0, call.grad() * Polygamma(order + 1, call.input(0)));
                })
      .MixedPrecision(Precision::kSingle);
}

const OperatorFamily kFamily([] {
  RegisterAlgebraic();
  RegisterExponential();
  RegisterTrigonometric();
  RegisterSpecial();
});

}  // namespace
}  // namespace mxnet
