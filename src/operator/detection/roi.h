// For operators that pool regions of interest (RoIs) of images into grids of bins. Their inputs
// start with the images, and the RoIs: rows that give the index of an image, and then a region.
#pragma once

#include "operator/detection/box.h"
#include "operator/inference.h"

namespace mxnet::detection {

constexpr std::string_view kImagesDoc = "Of shape (images, channels, height, width).";
constexpr std::string_view kRoisDoc =
    "Rows of (image, left, top, right, bottom). One that has a negative image, or a coordinate "
    "that "
    "is not finite, gives zeros.";
constexpr std::string_view kScaleDoc = "The factor from the RoIs' coordinates to those of data.";

inline void CheckScale(double spatial_scale) {
  Require(spatial_scale >= 0 && std::isfinite(spatial_scale), "spatial_scale is ", spatial_scale,
          "; expected a finite number that is not negative");
}

inline void CheckPooledSize(const Dims& size) {
  Require(size.size() == 2 && size[0] > 0 && size[1] > 0, "pooled_size is ", size,
          "; expected a positive height and width");
}

// Whether all that follows the image's index is finite, even when scaled.
template <class T>
bool IsFiniteRoi(const T* roi, int64_t columns, T scale) {
  return std::all_of(roi + 1, roi + columns, [&](T x) { return std::isfinite(x * scale); });
}

// A range of pixels along one axis.
struct Span {
  int64_t begin;
  int64_t end;

  // The pixels that [low, high) touches, among the `size` that there are.
  static Span Covering(double low, double high, int64_t size) {
    return {std::clamp<int64_t>(Truncate(std::floor(low)), 0, size),
            std::clamp<int64_t>(Truncate(std::ceil(high)), 0, size)};
  }
};

}  // namespace mxnet::detection
