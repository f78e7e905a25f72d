#include "base/shape.h"

#include <algorithm>

#include "base/error.h"

namespace mxnet {

std::string ToString(const Dims& dims) {
  return Text("(", Join(dims), dims.size() == 1 ? ",)" : ")");
}

Shape Shape::FromLegacy(const Dims& dims) {
  if (dims.empty()) return {};
  Shape shape(dims);
  for (int64_t& size : shape.dims_) {
    Require(size >= kUnknownDim, "the shape ", dims, " has a negative size");
    if (size == 0) size = kUnknownDim;
  }
  return shape;
}

Dims Shape::ToLegacy() const {
  Dims dims = dims_;
  std::ranges::replace(dims, kUnknownDim, 0);
  return dims;
}

bool Shape::known() const {
  return has_rank_ && std::ranges::all_of(dims_, [](int64_t size) { return size >= 0; });
}

int64_t Shape::Size(int first, int last) const {
  // Zeros are left out of the overflow check, so that any part of a valid shape has a valid size.
  int64_t product = 1;
  bool empty = false;
  for (int axis = first; axis < last; ++axis) {
    if (dims_[axis] < 0) return kUnknownDim;
    if (dims_[axis] == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, dims_[axis], &product)) {
      Fail("the shape ", *this, " has more than 2^63 elements");
    }
  }
  return empty ? 0 : product;
}

bool Shape::Merge(const Shape& other) {
  if (!other.has_rank_) return true;
  if (!has_rank_) {
    *this = other;
    return true;
  }
  if (rank() != other.rank()) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims_[axis] >= 0 && other[axis] >= 0 && dims_[axis] != other[axis]) return false;
  }
  for (int axis = 0; axis < rank(); ++axis) dims_[axis] = std::max(dims_[axis], other[axis]);
  return true;
}

std::string ToString(const Shape& shape) {
  if (!shape.has_rank()) return "unknown";
  std::string text = "(";
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis > 0) text += ", ";
    text += shape[axis] == kUnknownDim ? "?" : std::to_string(shape[axis]);
  }
  return text + (shape.rank() == 1 ? ",)" : ")");
}

int NormalizeAxis(int64_t axis, int rank) {
  Require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for an array with ", rank,
          rank == 1 ? " axis" : " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace mxnet
