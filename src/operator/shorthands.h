// Short forms of the calls that compositions and gradient rules make in several families. An axis
// here is in [0, rank).
#pragma once

#include <string_view>

#include "operator/builder.h"

namespace mxnet {

// Applies an operator that has no inputs.
Value Made(Builder& builder, std::string_view name, Attrs attrs);
// As Full, but always dense, and it keeps every digit of an int64.
Value Filled(Builder& builder, const ArraySpec& spec, Scalar value);
// The vector first, first + 1, ..., last - 1.
Value Arange(Builder& builder, int64_t first, int64_t last, DType dtype = DType::kInt64);

// In the compute type, so that a chain of operators on 16-bit floats rounds only once.
Value Widen(Value value);
// Reshaped, and then converted.
Value As(Value value, const ArraySpec& spec);
// The axis stays, with size 1.
Value Sum(Value value, int axis);
// The positions [first, last) of an axis.
Value Between(Value value, int axis, int64_t first, int64_t last);
// The other axes keep their order.
Value MoveAxis(Value value, int from, int to);

// The opposite of With, for handing a call's attributes to an operator that lacks one of them.
Attrs Without(Attrs attrs, std::string_view key);

}  // namespace mxnet
