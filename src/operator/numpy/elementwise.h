// What the element-wise operators of mx.np share.
#pragma once

#include "operator/numpy/dtypes.h"
#include "operator/shorthands.h"
#include "operator/tensor/elementwise.h"

namespace mxnet::numpy {

struct NumberParams {
  Scalar scalar;
  bool is_int;

  static void Declare(Fields<NumberParams>& fields) {
    fields.Optional("scalar", &NumberParams::scalar, "1", "The number.");
    fields.Optional("is_int", &NumberParams::is_int, "True",
                    "Whether the number is an integer. If not, it makes float32 of integer data.");
  }
};

inline Scalar NumberOf(const WithAttrs& call) { return call.params<NumberParams>().scalar; }

inline void InferBroadcast(ShapeInference& shapes) {
  Shape shape = shapes.input(0);
  for (int i = 1; i < shapes.num_inputs(); ++i) shape = BroadcastShapes(shape, shapes.input(i));
  shapes.SetOutput(0, shape);
}

inline void InferTypeWithNumber(TypeInference& types) {
  const bool is_int = types.params<NumberParams>().is_int;
  types.SetOutput(0, PromoteWithNumber(PromoteInputs(types), is_int));
}

inline void InferIntegerType(TypeInference& types) {
  PromotedType(types);
  Require(!IsFloat(types.output()), "got ", types.output(), "; expected integers or bools");
}

inline OpDefinition RegisterPair(std::string_view name, std::string_view doc,
                                 std::string_view left = "lhs", std::string_view right = "rhs") {
  return Register(name, doc)
      .Inputs({{left, "The left operand."}, {right, "The right operand."}})
      .InferShape(InferBroadcast);
}

inline OpDefinition RegisterWithNumber(std::string_view name, std::string_view doc) {
  return Register<NumberParams>(name, doc).Inputs({{"data", "The array."}}).InferShape(SameShapes);
}

// An input of a composition, in the dtype of its output.
inline Value Promoted(const CompositionCall& call, int input) {
  return Cast(call.input(input), call.output_spec().dtype);
}

}  // namespace mxnet::numpy
