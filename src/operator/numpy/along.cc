#include "operator/numpy/along.h"

namespace mxnet::numpy {

Value Raveled(Value value) { return Reshape(value, {value.shape().size()}); }

Value AtLeast(Value value, int rank) {
  Shape shape = value.shape();
  while (shape.rank() < rank) shape = WithAxis(shape, shape.rank() == 2 ? 2 : 0, 1);
  return Reshape(value, shape);
}

Value Reversed(Value value, int axis) {
  return value.shape()[axis] < 2 ? value : Call("reverse", {value}, {{"axis", axis}});
}

Value Joined(const Values& pieces, int axis) {
  Values kept;
  for (const Value piece : pieces) {
    if (piece.shape()[axis] > 0) kept.push_back(piece);
  }
  if (kept.size() > 1) return Call("Concat", kept, {{"dim", axis}});
  return kept.empty() ? pieces[0] : kept[0];
}

int64_t Position(int64_t index, int64_t size, int64_t highest) {
  Require(index >= -size && index <= highest, "the index ", index,
          " is out of range for an axis of size ", size);
  return index < 0 ? index + size : index;
}

Value FromEnd(Value indices, int64_t size) {
  const Value given = Cast(indices, DType::kInt64);
  // One that is out of range stays as it is, so that an error can quote it.
  const Value moves = Call("_lesser_scalar", {given}, {{"scalar", 0}}) *
                      Call("_greater_equal_scalar", {given}, {{"scalar", -size}});
  return given + Call("_mul_scalar", {moves}, {{"scalar", size}});
}

std::pair<Shape, int> AxisPositions::Subject(const Shape& input) const {
  if (!axis) return {{input.size()}, 0};
  return {input, NormalizeAxis(*axis, input.rank())};
}

Attrs AxisPositions::SliceAttrs() const {
  const auto text = [](std::optional<int64_t> bound) { return bound ? Text(*bound) : "None"; };
  return {{"begin", Text("(", text(start), ",)")},
          {"end", Text("(", text(stop), ",)")},
          {"step", Text("(", text(step), ",)")}};
}

}  // namespace mxnet::numpy
