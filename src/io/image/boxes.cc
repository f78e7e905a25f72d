#include "io/image/boxes.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "base/error.h"

namespace mxnet::io {

float Box::SharedArea(const Box& other) const {
  return std::max(0.0F, std::min(right, other.right) - std::max(left, other.left)) *
         std::max(0.0F, std::min(bottom, other.bottom) - std::max(top, other.top));
}

bool Box::HoldsCenterOf(const Box& other) const {
  const float x = (other.left + other.right) / 2;
  const float y = (other.top + other.bottom) / 2;
  return x >= left && x < right && y >= top && y < bottom;
}

ObjectLabels::ObjectLabels(std::span<const float> labels) : values_(labels.begin(), labels.end()) {
  Require(labels.size() >= 2, "the image has ", labels.size(),
          " label; for detection, labels start with the widths of their header and of an object");
  const float header = labels[0];
  const float object = labels[1];
  const float rest = static_cast<float>(labels.size()) - header;
  Require(header >= 2 && object >= 5 && object < 0x1p24F && header == std::floor(header) &&
              object == std::floor(object) && rest >= 0 && std::fmod(rest, object) == 0,
          "the image's ", labels.size(), " labels start with ", header, " and ", object,
          "; expected the width of a header (2 or more) and that of an object (5 or more), and "
          "whole objects after the header");
  header_width_ = static_cast<size_t>(header);
  object_width_ = static_cast<size_t>(object);
}

Box ObjectLabels::BoxAt(size_t object) const {
  return {values_[object + 1], values_[object + 2], values_[object + 3], values_[object + 4]};
}

bool ObjectLabels::Any(FunctionRef<bool(const Box&)> test) const {
  for (size_t object = header_width_; object < values_.size(); object += object_width_) {
    if (test(BoxAt(object))) return true;
  }
  return false;
}

void ObjectLabels::Keep(FunctionRef<bool(const Box&)> test) {
  size_t kept = header_width_;
  for (size_t object = header_width_; object < values_.size(); object += object_width_) {
    if (!test(BoxAt(object))) continue;
    for (size_t i = 0; i < object_width_; ++i) values_[kept++] = values_[object + i];
  }
  values_.resize(kept);
}

void ObjectLabels::Change(FunctionRef<Box(const Box&)> change) {
  for (size_t object = header_width_; object < values_.size(); object += object_width_) {
    const Box box = change(BoxAt(object));
    std::ranges::copy(std::initializer_list<float>{box.left, box.top, box.right, box.bottom},
                      &values_[object + 1]);
  }
}

void ObjectLabels::Mirror() {
  Change([](const Box& box) { return Box{1 - box.right, box.top, 1 - box.left, box.bottom}; });
}

void ObjectLabels::Reframe(const Box& frame) {
  const auto x = [&](float at) { return std::clamp((at - frame.left) / frame.width(), 0.F, 1.F); };
  const auto y = [&](float at) { return std::clamp((at - frame.top) / frame.height(), 0.F, 1.F); };
  Change([&](const Box& box) { return Box{x(box.left), y(box.top), x(box.right), y(box.bottom)}; });
}

}  // namespace mxnet::io
