// Shapes as inference passes them to and from Python.
#pragma once

#include <optional>
#include <vector>

#include "base/shape.h"

namespace mxnet::python {

// None is an unknown rank, and -1 an unknown size.
using Sizes = std::optional<std::vector<int64_t>>;

inline Sizes ToSizes(const Shape& shape) {
  return shape.has_rank() ? Sizes(std::in_place, shape.begin(), shape.end()) : std::nullopt;
}

inline Shape FromSizes(const Sizes& sizes) {
  return sizes ? Shape(Dims(sizes->begin(), sizes->end())) : Shape();
}

}  // namespace mxnet::python
