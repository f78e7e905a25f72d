// Copying between strided parts of tensors. Transposes, slices, joins and padding are all this.
#pragma once

#include <cstdint>

#include "base/scalar.h"
#include "ndarray/tensor.h"

namespace mxnet::cpu {

// Some elements of a row-major tensor. The offset and the strides count elements, and a stride may
// be negative, or zero to repeat an element.
struct Region {
  // All of a tensor of this shape.
  explicit Region(const Shape& whole);

  // Keeps `count` positions of an axis: `first`, `first + step` and so on.
  Region& Narrow(int axis, int64_t first, int64_t count, int64_t step = 1);
  // Axis i becomes what axis `axes[i]` was.
  Region& Permute(const Dims& axes);

  Shape shape;
  Dims strides;
  int64_t offset = 0;
};

// The regions have one shape and do not overlap, and the tensors have one dtype.
void CopyRegion(const Tensor& source, const Region& from, const Tensor& target, const Region& to);

void FillRegion(const Tensor& target, const Region& region, Scalar value);

}  // namespace mxnet::cpu
