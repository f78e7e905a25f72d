// Arithmetic on shapes that may be partly unknown, for the operators that rearrange arrays.
#pragma once

#include <cstdint>

#include "operator/inference.h"

namespace mxnet {

// The axes [first, last) of `shape` replaced by `dims`.
Shape Spliced(const Shape& shape, int first, int last, const Dims& dims);
// A new axis before `axis`.
inline Shape WithAxis(const Shape& shape, int axis, int64_t size) {
  return Spliced(shape, axis, axis, {size});
}
inline Shape WithoutAxis(const Shape& shape, int axis) {
  return Spliced(shape, axis, axis + 1, {});
}
inline Shape WithSize(Shape shape, int axis, int64_t size) {
  shape[axis] = size;
  return shape;
}
// The sizes of axes [first, last).
inline Dims DimsOf(const Shape& shape, int first, int last) {
  return {shape.begin() + first, shape.begin() + last};
}
// Outside NumPy mode, an operator that removes every axis leaves one of size 1.
inline Shape AtLeastOneAxis(const Shape& shape) { return shape.rank() == 0 ? Shape{1} : shape; }

// These are unknown if either size is, and throw on overflow.
int64_t SizeSum(int64_t left, int64_t right);
int64_t SizeProduct(int64_t left, int64_t right);

// Each axis in [0, rank). Throws if one is out of range or comes twice.
Dims DistinctAxes(const Dims& axes, int rank);

// For operators whose other inputs, such as indices, may have any dtype.
void TypeOfFirstInput(TypeInference& types);

// An FWork for operators that do not read all of their inputs.
int64_t WorkOfOutput(const Signature& signature);

}  // namespace mxnet
