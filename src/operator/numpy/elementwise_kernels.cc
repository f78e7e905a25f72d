// The functions of two operands that mx.nd lacks. Map converts the operands as it reads them.
#include <array>
#include <cmath>
#include <numbers>

#include "kernel/math/numpy.h"
#include "operator/numpy/elementwise.h"

namespace mxnet::numpy {
namespace {

// The gradient for the left operand (side 0) or the right, in the output's shape and dtype.
using Partial = Value (*)(int side, Value grad, Value left, Value right);

Value Atan2Partial(int side, Value grad, Value y, Value x) {
  const Value radius = Call("broadcast_hypot", {y, x});
  return grad * ((side == 0 ? x : -y) / radius) / radius;
}

Value CopySignPartial(int side, Value grad, Value size, Value sign) {
  if (side == 1) return FullLike(grad, 0);
  const Value one = Full(*grad.builder, {Shape::Scalar(), grad.dtype()}, 1);
  return grad * Call("_npi_copysign", {one, size}) * Call("_npi_copysign", {one, sign});
}

Value LdexpPartial(int side, Value grad, Value x, Value exponent) {
  if (side == 0) return Call("_npi_ldexp", {grad, exponent});
  return grad * Call("_npi_ldexp", {x, exponent}) * std::numbers::ln2;
}

Value Operand(const GradientCall& call, int input) {
  return Cast(call.input(input), call.output_spec().dtype);
}

void SetPartial(GradientCall& call, int input, Value partial) {
  const ArraySpec& spec = call.input_spec(input);
  call.Set(input, Cast(SumTo(partial, spec.shape), spec.dtype));
}

template <Partial kPartial>
void PairGradient(GradientCall& call) {
  for (const int side : {0, 1}) {
    if (!call.needs(side)) continue;
    SetPartial(call, side, kPartial(side, call.grad(), Operand(call, 0), Operand(call, 1)));
  }
}

// `kSide` is the array's.
template <Partial kPartial, int kSide>
void NumberGradient(GradientCall& call) {
  const Value data = Operand(call, 0);
  const Value number = Filled(call.builder(), {Shape::Scalar(), data.dtype()}, NumberOf(call));
  SetPartial(call, 0,
             kPartial(kSide, call.grad(), kSide == 0 ? data : number, kSide == 0 ? number : data));
}

template <class Function, int kSide>
void NumberKernel(const KernelCall& call) {
  cpu::Constant number(NumberOf(call), call.outputs[0].dtype);
  if constexpr (kSide == 0) {
    Map<Function>(call.outputs[0], call.inputs[0], number);
  } else {
    Map<Function>(call.outputs[0], number, call.inputs[0]);
  }
}

// The names of an operator of two arrays, and of those with a number on the right and the left.
struct Forms {
  std::string_view pair;
  std::string_view number_right;
  std::string_view number_left = {};  // None, if the order does not matter.
  std::string_view left_input = "lhs";
  std::string_view right_input = "rhs";
};

using Gradients = std::array<FGradient, 3>;  // In the order of Forms.

template <Partial kPartial>
constexpr Gradients kGradients = {PairGradient<kPartial>, NumberGradient<kPartial, 0>,
                                  NumberGradient<kPartial, 1>};

// Without gradients, the results count as constants.
template <class Function>
void RegisterForms(const Forms& forms, std::string_view doc, FInferType pair_type,
                   FInferType number_type, const Gradients& gradients = {}) {
  const auto finish = [](OpDefinition definition, FCompute compute, FGradient gradient) {
    definition.Compute(compute).Portable().Work(ElementwiseWork<Function>).Elementwise();
    if (gradient == nullptr) {
      definition.StopGradient();
    } else {
      definition.Gradient({.inputs = Slots::All()}, gradient);
    }
  };
  finish(RegisterPair(forms.pair, doc, forms.left_input, forms.right_input).InferType(pair_type),
         BinaryKernel<Function>, gradients[0]);
  finish(RegisterWithNumber(forms.number_right, doc).InferType(number_type),
         NumberKernel<Function, 0>, gradients[1]);
  if (forms.number_left.empty()) return;
  finish(RegisterWithNumber(forms.number_left, doc).InferType(number_type),
         NumberKernel<Function, 1>, gradients[2]);
}

void InferIntegerTypeWithNumber(TypeInference& types) {
  // MXNet's graphs say of any number on the left that it is not an integer.
  const Scalar number = NumberOf(types);
  const bool fits = number.real == std::trunc(number.real) && std::abs(number.real) < 0x1p63;
  Require(number.is_integer || fits, "got the float ", number, "; expected a 64-bit integer");
  const bool is_flag = number.real == 0 || number.real == 1;
  if (types.input(0) == DType::kBool && !is_flag) {
    types.SetOutput(0, DType::kInt64);
  } else {
    InferIntegerType(types);
  }
}

template <class Function>
void RegisterOnIntegers(const Forms& forms, std::string_view doc) {
  RegisterForms<Function>(forms, doc, InferIntegerType, InferIntegerTypeWithNumber);
}

const OperatorFamily kFamily([] {
  RegisterOnIntegers<math::BitwiseAnd>({"_npi_bitwise_and", "_npi_bitwise_and_scalar"},
                                       "The bits that are set in both operands.");
  RegisterOnIntegers<math::BitwiseOr>({"_npi_bitwise_or", "_npi_bitwise_or_scalar"},
                                      "The bits that are set in either operand.");
  RegisterOnIntegers<math::BitwiseXor>({"_npi_bitwise_xor", "_npi_bitwise_xor_scalar"},
                                       "The bits that are set in just one operand.");
  RegisterOnIntegers<math::LeastCommonMultiple>({"_npi_lcm", "_npi_lcm_scalar"},
                                                "The least common multiple.");
  RegisterForms<math::FloorDivide>(
      {"_npi_floor_divide", "_npi_floor_divide_scalar", "_npi_rfloor_divide_scalar"},
      "The quotient, rounded down.", PromotedType, InferTypeWithNumber);
  RegisterForms<math::CopySign>({"_npi_copysign", "_npi_copysign_scalar", "_npi_rcopysign_scalar"},
                                "The size of the left operand, with the sign of the right.",
                                PromotedType, InferTypeWithNumber, kGradients<CopySignPartial>);
  RegisterForms<math::Atan2>(
      {"_npi_arctan2", "_npi_arctan2_scalar", "_npi_rarctan2_scalar", "x1", "x2"},
      "The angle of the point whose y is the left operand and whose x is the right.",
      PromotedFloatType, PromotedFloatType, kGradients<Atan2Partial>);
  RegisterForms<math::Ldexp>({"_npi_ldexp", "_npi_ldexp_scalar", "_npi_rldexp_scalar"},
                             "The left operand, times 2 to the power of the right.",
                             PromotedFloatType, PromotedFloatType, kGradients<LdexpPartial>);
});

}  // namespace
}  // namespace mxnet::numpy
