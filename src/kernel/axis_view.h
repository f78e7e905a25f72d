#pragma once

#include <cstdint>

#include "base/shape.h"

namespace mxnet {

// An array seen as (outer, length, inner), around one of its axes.
struct AxisView {
  int64_t outer;
  int64_t length;
  int64_t inner;

  // Throws if the shape has no such axis.
  static AxisView Of(const Shape& shape, int64_t axis) {
    const int index = NormalizeAxis(axis, shape.rank());
    return {shape.Size(0, index), shape[index], shape.Size(index + 1, shape.rank())};
  }
  Shape shape() const { return {outer, length, inner}; }
};

}  // namespace mxnet
