// The dtypes of results in mx.np. Unlike NumPy's, an integer never widens a float that it meets,
// and where a float has to be chosen it is float32.
#pragma once

#include "operator/inference.h"

namespace mxnet::numpy {

constexpr DType kDefaultFloat = DType::kFloat32;

// What operands of two dtypes are converted to. It is unknown if either is.
inline DType Promote(DType left, DType right) {
  if (left == DType::kUnknown || right == DType::kUnknown) return DType::kUnknown;
  if (left == right || right == DType::kBool) return left;
  if (left == DType::kBool) return right;
  if (IsFloat(left) != IsFloat(right)) return IsFloat(left) ? left : right;
  // Neither of int8 and uint8 holds the other, and nor does either 16-bit float.
  if (ElementSize(left) == ElementSize(right)) {
    return IsFloat(left) ? DType::kFloat32 : DType::kInt32;
  }
  return ElementSize(left) > ElementSize(right) ? left : right;
}

// For a result that need not be whole, such as a quotient, a root or a mean.
constexpr DType FloatFor(DType dtype) {
  return dtype == DType::kUnknown || IsFloat(dtype) ? dtype : kDefaultFloat;
}

// For arithmetic between an array and a number, which has a kind but no size of its own.
constexpr DType PromoteWithNumber(DType dtype, bool is_integer) {
  if (!is_integer) return FloatFor(dtype);
  return dtype == DType::kBool ? DType::kInt64 : dtype;
}

// The promotion of the inputs from `first` on. Those that are still unknown, such as weights, are
// taken to be like the floats among the rest, or like the output.
inline DType PromoteInputs(TypeInference& types, int first = 0) {
  DType known = DType::kBool;
  for (int i = first; i < types.num_inputs(); ++i) {
    if (types.input(i) != DType::kUnknown) known = Promote(known, types.input(i));
  }
  const DType guess = IsFloat(known) ? known : types.output();
  for (int i = first; i < types.num_inputs(); ++i) {
    if (types.input(i) == DType::kUnknown && IsFloat(guess)) types.SetInput(i, guess);
    known = Promote(known, types.input(i));
  }
  return known;
}

// Rules for InferType, for an operator with one output.
inline void PromotedType(TypeInference& types) { types.SetOutput(0, PromoteInputs(types)); }
inline void PromotedFloatType(TypeInference& types) {
  types.SetOutput(0, FloatFor(PromoteInputs(types)));
}
inline void BoolType(TypeInference& types) { types.SetOutput(0, DType::kBool); }

}  // namespace mxnet::numpy
