// What the operators of np.random share.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "operator/numpy/parts.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy::random {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLeastPositive = std::numeric_limits<double>::min();

// The values that a parameter may have, ends included. NaN passes, and reaches the result.
struct Domain {
  std::string name;
  double low = -kInfinity;
  double high = kInfinity;
  std::string expected;

  static void Declare(Fields<Domain>& fields) {
    fields.Required("what", &Domain::name, "What the error calls an element.");
    fields.Required("low", &Domain::low, "The lowest value allowed.");
    fields.Required("high", &Domain::high, "The highest value allowed.");
    fields.Required("expected", &Domain::expected, "How the error describes that range.");
  }

  void Admit(double value) const {
    Require(!(value < low || value > high), name, " is ", value, "; expected ", expected);
  }
  Value Admitted(Value values) const {
    if (low == -kInfinity && high == kInfinity) return values;
    return Call("_within", {values},
                {{"what", name}, {"low", low}, {"high", high}, {"expected", expected}});
  }
};

inline Domain NotNegative(std::string name) { return {std::move(name), 0, kInfinity, "0 or more"}; }
inline Domain Positive(std::string name) {
  return {std::move(name), kLeastPositive, kInfinity, "a positive number"};
}

inline Value Drawn(Builder& builder, std::string_view op, const ArraySpec& spec,
                   const Attrs& attrs = {}) {
  const int64_t count = spec.shape.size();
  if (count == 0) return Full(builder, spec, 0);  // To these operators 0 is an unknown size.
  const Attrs all = With(attrs, {{"shape", count}, {"dtype", spec.dtype}});
  return Reshape(builder.Apply(ParseOp(GetOp(op), all), {})[0], spec.shape);
}

inline Shape SizeOf(const std::optional<Dims>& size) {
  const Shape shape = size.value_or(Dims());
  Require(std::ranges::all_of(shape, [](int64_t each) { return each >= 0; }), "the size is ",
          shape.dims(), "; expected no negative number");
  return shape;
}

template <class Params>
void DeclareSize(Fields<Params>& fields) {
  fields.Optional("size", &Params::size, "None", "The shape of the draws.");
}

template <class Params>
void DeclareContext(Fields<Params>& fields) {
  fields.Optional("ctx", &Params::ctx, "", "The context of the result, such as cpu(0).");
}

inline Value Constant(Value value) { return Call("BlockGrad", {value}); }

}  // namespace mxnet::numpy::random
