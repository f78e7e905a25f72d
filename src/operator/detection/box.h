// The geometry of upright boxes, which all the detection operators share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "operator/params.h"

namespace mxnet::detection {

// How four numbers give a box: (left, top, right, bottom), or (x, y, width, height).
enum class BoxFormat : uint8_t { kCorner, kCenter };

template <class Params>
void DeclareFormat(Fields<Params>& fields, std::string_view name, BoxFormat Params::* member,
                   const char* default_text, std::string_view doc) {
  fields.Choice(name, member, {"corner", "center"}, default_text, doc);
}

template <class T>
struct Box {
  T left;
  T top;
  T right;
  T bottom;

  static Box Around(T x, T y, T width, T height) {
    return {x - (width / 2), y - (height / 2), x + (width / 2), y + (height / 2)};
  }
  static Box Read(const T* values, BoxFormat format = BoxFormat::kCorner) {
    return format == BoxFormat::kCorner ? Box{values[0], values[1], values[2], values[3]}
                                        : Around(values[0], values[1], values[2], values[3]);
  }
  void Write(T* values, BoxFormat format = BoxFormat::kCorner) const {
    std::ranges::copy(format == BoxFormat::kCorner ? std::array{left, top, right, bottom}
                                                   : std::array{x(), y(), width(), height()},
                      values);
  }

  T x() const { return (left + right) / 2; }
  T y() const { return (top + bottom) / 2; }
  T width() const { return right - left; }
  T height() const { return bottom - top; }
  // Zero for an inverted box.
  T area() const { return std::max(width(), T{0}) * std::max(height(), T{0}); }

  Box Clipped(T max_x, T max_y) const {
    const auto clip = [](T value, T most) { return std::max(std::min(value, most), T{0}); };
    return {clip(left, max_x), clip(top, max_y), clip(right, max_x), clip(bottom, max_y)};
  }
};

// Intersection over union: zero for boxes without area. It has no branches, so that loops
// vectorise.
template <class T>
T Iou(const Box<T>& a, const Box<T>& b) {
  const T shared = Box<T>{std::max(a.left, b.left), std::max(a.top, b.top),
                          std::min(a.right, b.right), std::min(a.bottom, b.bottom)}
                       .area();
  return shared / std::max(a.area() + b.area() - shared, std::numeric_limits<T>::min());
}

// A box as seen from an anchor (Girshick et al., CVPR 2014): the shift of the centre along x and y,
// in anchor sizes, and the logarithms of the ratios of the widths and of the heights.
template <class T>
using Offsets = std::array<T, 4>;

template <class T>
Offsets<T> Encode(const Box<T>& box, const Box<T>& anchor) {
  return {(box.x() - anchor.x()) / anchor.width(), (box.y() - anchor.y()) / anchor.height(),
          std::log(box.width() / anchor.width()), std::log(box.height() / anchor.height())};
}

template <class T>
Box<T> Decode(const Offsets<T>& offsets, const Box<T>& anchor) {
  return Box<T>::Around(
      anchor.x() + (offsets[0] * anchor.width()), anchor.y() + (offsets[1] * anchor.height()),
      std::exp(offsets[2]) * anchor.width(), std::exp(offsets[3]) * anchor.height());
}

// Drops the fraction of an index, a class or a pixel that came as a real number. Unlike a cast it
// is defined for every value: it saturates, far from overflow, and NaN gives the upper limit.
inline int64_t Truncate(double value) {
  constexpr double kLimit = 0x1p60;
  return static_cast<int64_t>(value < kLimit ? std::max(value, -kLimit) : kLimit);
}

}  // namespace mxnet::detection
