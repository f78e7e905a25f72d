#include "operator/shorthands.h"

#include <utility>

#include "operator/registry.h"

namespace mxnet {

Value Made(Builder& builder, std::string_view name, Attrs attrs) {
  return builder.Apply(ParseOp(GetOp(name), std::move(attrs)), {})[0];
}

Value Filled(Builder& builder, const ArraySpec& spec, Scalar value) {
  return Made(builder, "_constant",
              {{"shape", spec.shape}, {"dtype", spec.dtype}, {"value", value}});
}

Value Arange(Builder& builder, int64_t first, int64_t last, DType dtype) {
  return Made(builder, "_arange", {{"start", first}, {"stop", last}, {"dtype", dtype}});
}

Value Widen(Value value) { return Cast(value, ComputeDType(value.dtype())); }

Value As(Value value, const ArraySpec& spec) {
  return Cast(Reshape(value, spec.shape), spec.dtype);
}

Value Sum(Value value, int axis) {
  return Call("sum", {value}, {{"axis", axis}, {"keepdims", true}});
}

Value Between(Value value, int axis, int64_t first, int64_t last) {
  if (last - first == value.shape()[axis]) return value;
  return Call("slice_axis", {value}, {{"axis", axis}, {"begin", first}, {"end", last}});
}

Value MoveAxis(Value value, int from, int to) {
  Dims axes;
  for (int axis = 0; axis < value.shape().rank(); ++axis) {
    if (axis != from) axes.push_back(axis);
  }
  axes.insert(axes.begin() + to, from);
  return Transpose(value, axes);
}

Attrs Without(Attrs attrs, std::string_view key) {
  std::erase_if(attrs, [&](const Attr& attr) { return attr.key == key; });
  return attrs;
}

}  // namespace mxnet
