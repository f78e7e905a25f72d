// The labels of an image for detection: the width of their header, that of an object, the rest of
// the header, and then each object's class, box and any more values.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"

namespace mxnet::io {

// In fractions of the image's width and height.
struct Box {
  float left = 0;
  float top = 0;
  float right = 1;
  float bottom = 1;

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  float area() const { return width() * height(); }
  float SharedArea(const Box& other) const;
  bool HoldsCenterOf(const Box& other) const;
};

class ObjectLabels {
 public:
  // Throws unless the labels have the layout.
  explicit ObjectLabels(std::span<const float> labels);

  std::span<const float> values() const { return values_; }
  bool has_objects() const { return values_.size() > header_width_; }
  bool Any(FunctionRef<bool(const Box&)> test) const;

  void Keep(FunctionRef<bool(const Box&)> test);
  void Mirror();
  // Measures the boxes against `frame` instead, and cuts off what lies outside it.
  void Reframe(const Box& frame);

 private:
  Box BoxAt(size_t object) const;
  void Change(FunctionRef<Box(const Box&)> change);

  std::vector<float> values_;
  size_t header_width_ = 0;
  size_t object_width_ = 0;
};

}  // namespace mxnet::io
