#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <ostream>
#include <type_traits>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"

namespace mxnet::cpp {

// The sizes of an array's axes, or any tuple of integers that an operator takes. They are unsigned,
// but a negative one reaches an operator as it was written: Shape(-1, 10) suits Reshape.
class Shape {
 public:
  Shape() = default;
  explicit Shape(std::vector<index_t> sizes) : sizes_(std::move(sizes)) {}
  explicit Shape(index_t size) : sizes_{size} {}
  template <class... More, class = std::enable_if_t<(std::is_convertible_v<More, index_t> && ...)>>
  Shape(index_t first, index_t second, More... more)
      : sizes_{first, second, static_cast<index_t>(more)...} {}

  Shape& operator=(const std::vector<index_t>& sizes) {
    sizes_ = sizes;
    return *this;
  }
  template <class Iterator>
  void CopyFrom(Iterator begin, Iterator end) {
    sizes_.assign(begin, end);
  }

  index_t ndim() const { return sizes_.size(); }
  index_t* data() { return sizes_.data(); }
  const index_t* data() const { return sizes_.data(); }
  index_t& operator[](index_t axis) { return sizes_[Checked(axis)]; }
  const index_t& operator[](index_t axis) const { return sizes_[Checked(axis)]; }

  // The count of elements.
  size_t Size() const {
    size_t count = 1;
    for (const index_t size : sizes_) count *= size;
    return count;
  }

  bool operator==(const Shape& other) const { return sizes_ == other.sizes_; }
  bool operator!=(const Shape& other) const { return sizes_ != other.sizes_; }

  // As Python writes a tuple: "(2,3)" or "(2,)".
  friend std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
    std::string text =
        detail::TupleText(std::vector<int32_t>(shape.sizes_.begin(), shape.sizes_.end()));
    if (shape.ndim() == 1) text.insert(text.size() - 1, ",");
    return stream << text;
  }

  // Reads such a tuple, or one number. On failure `shape` stays as it was.
  friend std::istream& operator>>(std::istream& stream, Shape& shape) {
    const auto skip = [&](char mark) { return (stream >> std::ws).peek() == mark && stream.get(); };
    std::vector<index_t> sizes;
    int32_t size = 0;
    if (!skip('(')) {
      if (stream >> size) shape = Shape(size);
      return stream;
    }
    for (bool may_go_on = true; !skip(')'); may_go_on = skip(',')) {
      if (!may_go_on) stream.setstate(std::ios::failbit);
      if (!(stream >> size)) return stream;
      sizes.push_back(size);
    }
    shape = sizes;
    return stream;
  }

 private:
  index_t Checked(index_t axis) const {
    detail::Require(axis < ndim(), "the shape ", *this, " has no axis ", axis);
    return axis;
  }

  std::vector<index_t> sizes_;
};

}  // namespace mxnet::cpp
