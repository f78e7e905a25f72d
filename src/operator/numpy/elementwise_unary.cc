// Functions of one array. Most are an operator of mx.nd, under the dtype rules of mx.np.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernel/cpu/convert.h"
#include "kernel/math/numpy.h"
#include "operator/numpy/elementwise.h"

namespace mxnet::numpy {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Counterpart {
  std::string_view name;
  std::string_view original;
  std::string_view doc;
  FInferType type = PromotedFloatType;
  Precision precision = Precision::kWidest;
  std::string_view input = "x";
};

void InferNegativeType(TypeInference& types) {
  SameTypes(types);
  Require(types.output() != DType::kBool, "cannot negate bools; use ~, or convert them");
}

constexpr Precision kWidest = Precision::kWidest;
constexpr Precision kSingle = Precision::kSingle;

constexpr auto kCounterparts = std::to_array<Counterpart>({
    {"_np_copy", "_copy", "A copy of the array.", SameTypes, Precision::kAsGiven, "a"},
    {"_npx_relu", "relu", "max(data, 0).", SameTypes, kWidest, "data"},
    {"_npx_sigmoid", "sigmoid", "1 / (1 + exp(-data)).", PromotedFloatType, kWidest, "data"},
    {"_npi_negative", "negative", "-x.", InferNegativeType},
    {"_npi_absolute", "abs", "The absolute value.", SameTypes},
    {"_npi_sign", "sign", "1 where x is positive, -1 where it is negative, else 0.", SameTypes},
    {"_npi_square", "square", "x * x.", SameTypes, kSingle},
    {"_npi_reciprocal", "reciprocal", "1 / x, in the dtype of x.", SameTypes, kSingle},
    {"_npi_floor", "floor", "Rounds down.", SameTypes},
    {"_npi_ceil", "ceil", "Rounds up.", SameTypes},
    {"_npi_trunc", "trunc", "Rounds towards zero.", SameTypes},
    {"_npi_fix", "fix", "Rounds towards zero.", SameTypes},
    {"_npi_sqrt", "sqrt", "The square root."},
    {"_npi_cbrt", "cbrt", "The cube root."},
    {"_npi_exp", "exp", "e to the power of x.", PromotedFloatType, kSingle},
    {"_npi_expm1", "expm1", "exp(x) - 1, accurate near 0.", PromotedFloatType, kSingle},
    {"_npi_log", "log", "The natural logarithm.", PromotedFloatType, kSingle},
    {"_npi_log1p", "log1p", "log(1 + x), accurate near 0.", PromotedFloatType, kSingle},
    {"_npi_log2", "log2", "The logarithm to base 2.", PromotedFloatType, kSingle},
    {"_npi_log10", "log10", "The logarithm to base 10.", PromotedFloatType, kSingle},
    {"_npi_degrees", "degrees", "Converts radians to degrees."},
    {"_npi_radians", "radians", "Converts degrees to radians."},
    {"_npi_sin", "sin", "The sine."},
    {"_npi_cos", "cos", "The cosine."},
    {"_npi_tan", "tan", "The tangent.", PromotedFloatType, kSingle},
    {"_npi_arcsin", "arcsin", "The inverse sine.", PromotedFloatType, kSingle},
    {"_npi_arccos", "arccos", "The inverse cosine.", PromotedFloatType, kSingle},
    {"_npi_arctan", "arctan", "The inverse tangent."},
    {"_npi_sinh", "sinh", "The hyperbolic sine.", PromotedFloatType, kSingle},
    {"_npi_cosh", "cosh", "The hyperbolic cosine.", PromotedFloatType, kSingle},
    {"_npi_tanh", "tanh", "The hyperbolic tangent."},
    {"_npi_arcsinh", "arcsinh", "The inverse hyperbolic sine."},
    {"_npi_arccosh", "arccosh", "The inverse hyperbolic cosine."},
    {"_npi_arctanh", "arctanh", "The inverse hyperbolic tangent.", PromotedFloatType, kSingle},
});

void ComposeCounterpart(CompositionCall& call) {
  const auto* op = std::ranges::find(kCounterparts, call.attrs.op().name, &Counterpart::name);
  call.Set(0, Call(op->original, {Promoted(call, 0)}));
}

OpDefinition OfX(OpDefinition definition) {
  return definition.Inputs({{"x", "The array."}}).InferShape(SameShapes);
}

// Each of these is nonzero where the predicate holds.
Value IsZero(Value x) { return Call("logical_not", {x}); }
Value IsNan(Value x) { return Call("_not_equal", {x, x}); }
Value Equals(Value x, double number) {
  return Call("_equal_scalar", {x}, {{"scalar", number}, {"is_int", false}});
}
Value IsPositiveInfinity(Value x) { return Equals(x, kInfinity); }
Value IsNegativeInfinity(Value x) { return Equals(x, -kInfinity); }
Value IsInfinite(Value x) { return IsPositiveInfinity(Call("abs", {x})); }
Value IsFinite(Value x) { return IsZero(x - x); }

template <Value (*kHolds)(Value)>
void RegisterPredicate(std::string_view name, std::string_view doc) {
  OfX(Register(name, doc))
      .InferType(BoolType)
      .Compose(
          [](CompositionCall& call) { call.Set(0, Cast(kHolds(call.input(0)), DType::kBool)); })
      .StopGradient();
}

void RintKernel(const KernelCall& call) {
  if (IsFloat(call.inputs[0].dtype)) {
    UnaryKernel<math::RoundHalfEven>(call);
  } else {
    OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]);
  }
}

struct AroundParams {
  int64_t decimals;

  static void Declare(Fields<AroundParams>& fields) {
    fields.Optional("decimals", &AroundParams::decimals, "0",
                    "The digits to keep after the point. -1 rounds to tens.");
  }
};

double LargestOf(DType dtype) {
  if (dtype == DType::kFloat16) return 65504;
  if (dtype == DType::kBFloat16) return 0x1.FEp127;
  return dtype == DType::kFloat32 ? std::numeric_limits<float>::max()
                                  : std::numeric_limits<double>::max();
}

Value Rint(Value x) { return Call("_npi_rint", {x}); }

Value RoundFloats(Value x, double decimals) {
  if (decimals == 0) return Rint(x);
  const double factor = std::min(std::pow(10.0, std::abs(decimals)), LargestOf(x.dtype()));
  const Value rounded = decimals > 0 ? Rint(x * factor) / factor : Rint(x / factor) * factor;
  // A number too large to be scaled has no such digits.
  return Call("where", {IsFinite(rounded), rounded, x});
}

// Only the remainder goes through floats, which cannot hold every int64. It is taken by twice the
// step, so that ties still go to even multiples.
Value RoundIntegers(Value x, double decimals) {
  if (decimals >= 0) return x;
  if (decimals < -std::numeric_limits<int64_t>::digits10) return FullLike(x, 0);
  const double step = std::pow(10.0, -decimals);
  const Value wide = Cast(x, DType::kInt64);
  const Value rest = CallWithScalar("_mod_scalar", wide, 2 * step);
  return wide - rest + (Cast(Rint(Cast(rest, DType::kFloat64) / step), DType::kInt64) * step);
}

void ComposeAround(CompositionCall& call) {
  const Value x = call.input(0);
  const auto decimals = static_cast<double>(call.params<AroundParams>().decimals);
  const Value rounded = IsFloat(x.dtype()) ? RoundFloats(Cast(x, ComputeDType(x.dtype())), decimals)
                                           : RoundIntegers(x, decimals);
  call.Set(0, Cast(rounded, x.dtype()));
}

struct NanToNumParams {
  bool copy;
  double nan;
  std::optional<double> posinf;
  std::optional<double> neginf;

  static void Declare(Fields<NanToNumParams>& fields) {
    fields.Optional("copy", &NanToNumParams::copy, "True",
                    "False records that the caller gives the input as `out`.");
    fields.Optional("nan", &NanToNumParams::nan, "0", "What NaN becomes.");
    fields.Optional("posinf", &NanToNumParams::posinf, "None",
                    "What infinity becomes; by default the dtype's largest number.");
    fields.Optional("neginf", &NanToNumParams::neginf, "None",
                    "What minus infinity becomes; by default the dtype's lowest number.");
  }
};

void ComposeNanToNum(CompositionCall& call) {
  const auto& params = call.params<NanToNumParams>();
  const Value x = call.input(0);
  Value result = x;
  const auto replace = [&](Value holds, double number) {
    result = Call("where", {holds, FullLike(x, number), result});
  };
  if (IsFloat(x.dtype())) {
    replace(IsNan(x), params.nan);
    replace(IsPositiveInfinity(x), params.posinf.value_or(LargestOf(x.dtype())));
    replace(IsNegativeInfinity(x), params.neginf.value_or(-LargestOf(x.dtype())));
  }
  call.Set(0, result);
}

const OperatorFamily kFamily([] {
  for (const Counterpart& op : kCounterparts) {
    OpDefinition definition = Register(op.name, op.doc);
    definition.Inputs({{op.input, "The array."}})
        .InferShape(SameShapes)
        .InferType(op.type)
        .Compose(ComposeCounterpart)
        .MixedPrecision(op.precision);
    if (op.name == "_npi_absolute") definition.Aliases({"_npi_abs"});
  }
  RegisterPredicate<IsZero>("_npi_logical_not", "Whether x is 0.");
  RegisterPredicate<IsNan>("_npi_isnan", "Whether x is NaN.");
  RegisterPredicate<IsInfinite>("_npi_isinf", "Whether x is infinite.");
  RegisterPredicate<IsPositiveInfinity>("_npi_isposinf", "Whether x is plus infinity.");
  RegisterPredicate<IsNegativeInfinity>("_npi_isneginf", "Whether x is minus infinity.");
  RegisterPredicate<IsFinite>("_npi_isfinite", "Whether x is neither infinite nor NaN.");

  OfX(Register("_npi_bitwise_not", "Flips every bit of an integer, or a bool."))
      .InferType(InferIntegerType)
      .Compose([](CompositionCall& call) {
        const int64_t all_bits = call.input(0).dtype() == DType::kBool ? 1 : -1;
        call.Set(0, CallWithScalar("_npi_bitwise_xor_scalar", call.input(0), all_bits));
      })
      .StopGradient();
  OfX(Register("_npi_rint", "Rounds to the nearest integer, and ties to the even one."))
      .Compute(RintKernel)
      .Portable()
      .Elementwise()
      .StopGradient();
  OfX(Register<AroundParams>("_npi_around", "Rounds to a decimal place, and ties to even."))
      .Compose(ComposeAround)
      .StopGradient();
  Register<NanToNumParams>("_npi_nan_to_num", "Puts numbers in place of NaN and the infinities.")
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .Compose(ComposeNanToNum);
});

}  // namespace
}  // namespace mxnet::numpy
