// Reducing over axes by NumPy's rules: () names no axis, and a full reduction has no axes left.
#pragma once

#include <optional>
#include <string_view>

#include "operator/numpy/parts.h"

namespace mxnet::numpy {

struct Reducing {
  std::optional<Dims> axis;
  bool keepdims = false;

  template <class Params>
  static void DeclareAxis(Fields<Params>& fields) {
    fields.Optional("axis", &Reducing::axis, "None", "The axes to reduce. None means all.");
  }
  template <class Params>
  static void DeclareKeepDims(Fields<Params>& fields) {
    fields.Optional("keepdims", &Reducing::keepdims, "False",
                    "Keep the reduced axes, with size 1.");
  }

  // Each in [0, rank).
  Dims Axes(int rank) const;
  Shape ShapeOf(const Shape& input) const;
  // How many elements go into each result.
  int64_t Count(const Shape& input) const;
  // With `sum`, `mean`, `prod`, `max` or `min`.
  Value Apply(std::string_view op, Value value) const;
};

// In a type that holds differences of the values, and their squares.
inline Value AsReals(Value value) {
  return Cast(value, IsFloat(value.dtype()) ? ComputeDType(value.dtype()) : DType::kFloat64);
}

}  // namespace mxnet::numpy
