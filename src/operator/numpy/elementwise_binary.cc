// Arithmetic and comparisons, which promote their operands and call the operators of mx.nd.
#include <algorithm>
#include <array>

#include "operator/numpy/elementwise.h"

namespace mxnet::numpy {
namespace {

struct Counterpart {
  std::string_view name;
  std::string_view original;
  std::string_view doc;
  Precision precision = Precision::kWidest;
};

constexpr auto kPairs = std::to_array<Counterpart>({
    {"_npi_add", "broadcast_add", "lhs + rhs."},
    {"_npi_subtract", "broadcast_sub", "lhs - rhs."},
    {"_npi_multiply", "broadcast_mul", "lhs * rhs."},
    {"_npi_true_divide", "broadcast_div", "lhs / rhs, which is float32 for integers."},
    {"_npi_mod", "broadcast_mod", "The remainder of lhs / rhs, with the sign of rhs."},
    {"_npi_power", "broadcast_power", "lhs to the power of rhs.", Precision::kSingle},
    {"_npi_maximum", "broadcast_maximum", "The larger of lhs and rhs, or NaN if either is."},
    {"_npi_minimum", "broadcast_minimum", "The smaller of lhs and rhs, or NaN if either is."},
});

constexpr auto kWithNumbers = std::to_array<Counterpart>({
    {"_npi_add_scalar", "_plus_scalar", "data + scalar."},
    {"_npi_subtract_scalar", "_minus_scalar", "data - scalar."},
    {"_npi_rsubtract_scalar", "_rminus_scalar", "scalar - data."},
    {"_npi_multiply_scalar", "_mul_scalar", "data * scalar."},
    {"_npi_true_divide_scalar", "_div_scalar", "data / scalar."},
    {"_npi_rtrue_divide_scalar", "_rdiv_scalar", "scalar / data.", Precision::kSingle},
    {"_npi_mod_scalar", "_mod_scalar", "data modulo scalar."},
    {"_npi_rmod_scalar", "_rmod_scalar", "scalar modulo data."},
    {"_npi_power_scalar", "_power_scalar", "data to the power of scalar.", Precision::kSingle},
    {"_npi_rpower_scalar", "_rpower_scalar", "scalar to the power of data.", Precision::kSingle},
    {"_npi_maximum_scalar", "_maximum_scalar", "The larger of data and scalar."},
    {"_npi_minimum_scalar", "_minimum_scalar", "The smaller of data and scalar."},
    {"_npi_hypot_scalar", "_hypot_scalar", "sqrt(data^2 + scalar^2).", Precision::kSingle},
});

constexpr auto kComparisons = std::to_array<Counterpart>({
    {"_npi_equal", "broadcast_equal", "lhs == rhs."},
    {"_npi_not_equal", "broadcast_not_equal", "lhs != rhs."},
    {"_npi_greater", "broadcast_greater", "lhs > rhs."},
    {"_npi_greater_equal", "broadcast_greater_equal", "lhs >= rhs."},
    {"_npi_less", "broadcast_lesser", "lhs < rhs."},
    {"_npi_less_equal", "broadcast_lesser_equal", "lhs <= rhs."},
});

constexpr auto kComparisonsWithNumbers = std::to_array<Counterpart>({
    {"_npi_equal_scalar", "_equal_scalar", "data == scalar."},
    {"_npi_not_equal_scalar", "_not_equal_scalar", "data != scalar."},
    {"_npi_greater_scalar", "_greater_scalar", "data > scalar."},
    {"_npi_greater_equal_scalar", "_greater_equal_scalar", "data >= scalar."},
    {"_npi_less_scalar", "_lesser_scalar", "data < scalar."},
    {"_npi_less_equal_scalar", "_lesser_equal_scalar", "data <= scalar."},
});

std::string_view OriginalOf(const WithAttrs& call, std::span<const Counterpart> table) {
  return std::ranges::find(table, call.attrs.op().name, &Counterpart::name)->original;
}

void ComposePair(CompositionCall& call) {
  call.Set(0, Call(OriginalOf(call, kPairs), {Promoted(call, 0), Promoted(call, 1)}));
}

void ComposeWithNumber(CompositionCall& call) {
  call.Set(0, CallWithScalar(OriginalOf(call, kWithNumbers), Promoted(call, 0), NumberOf(call)));
}

void ComposeComparison(CompositionCall& call) {
  const Value left = call.input(0);
  const Value right = call.input(1);
  DType common = Promote(left.dtype(), right.dtype());
  // A narrower float would round large integers, and so find unequal numbers equal.
  const auto is_wide = [](Value value) {
    return value.dtype() == DType::kInt32 || value.dtype() == DType::kInt64;
  };
  if (IsFloat(common) && (is_wide(left) || is_wide(right))) common = DType::kFloat64;
  const Value holds =
      Call(OriginalOf(call, kComparisons), {Cast(left, common), Cast(right, common)});
  call.Set(0, Cast(holds, DType::kBool));
}

void ComposeComparisonWithNumber(CompositionCall& call) {
  const auto& [number, is_int] = call.params<NumberParams>();
  const Value holds = Call(OriginalOf(call, kComparisonsWithNumbers), {call.input(0)},
                           {{"scalar", number}, {"is_int", is_int}});
  call.Set(0, Cast(holds, DType::kBool));
}

void InferDifferenceType(TypeInference& types) {
  PromotedType(types);
  Require(types.output() != DType::kBool, "cannot subtract bools; use ^, or convert one of them");
}

void InferComparisonType(TypeInference& types) {
  PromoteInputs(types);
  BoolType(types);
}

FInferType TypeRuleOf(const Counterpart& op, FInferType usual) {
  if (op.name == "_npi_subtract") return InferDifferenceType;
  if (op.name == "_npi_hypot_scalar") return PromotedFloatType;
  return op.name.find("true_divide") != std::string_view::npos ? PromotedFloatType : usual;
}

const OperatorFamily kFamily([] {
  for (const Counterpart& op : kPairs) {
    RegisterPair(op.name, op.doc)
        .InferType(TypeRuleOf(op, PromotedType))
        .Compose(ComposePair)
        .MixedPrecision(op.precision);
  }
  for (const Counterpart& op : kWithNumbers) {
    RegisterWithNumber(op.name, op.doc)
        .InferType(TypeRuleOf(op, InferTypeWithNumber))
        .Compose(ComposeWithNumber)
        .MixedPrecision(op.precision);
  }
  for (const Counterpart& op : kComparisons) {
    RegisterPair(op.name, op.doc)
        .InferType(InferComparisonType)
        .Compose(ComposeComparison)
        .StopGradient();
  }
  for (const Counterpart& op : kComparisonsWithNumbers) {
    RegisterWithNumber(op.name, op.doc)
        .InferType(BoolType)
        .Compose(ComposeComparisonWithNumber)
        .StopGradient();
  }
  RegisterPair("_npi_hypot", "sqrt(x1^2 + x2^2), without overflow.", "x1", "x2")
      .InferType(PromotedFloatType)
      .Compose([](CompositionCall& call) {
        call.Set(0, Call("broadcast_hypot", {Promoted(call, 0), Promoted(call, 1)}));
      })
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet::numpy
