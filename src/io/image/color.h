// The record iterators' changes of colour. Each works in place on RGB pixels of uint8.
#pragma once

#include <array>

#include "kernel/image.h"

namespace mxnet::io {

// A factor of 1 changes nothing. One of 0 gives black, the image's mean grey, or each pixel's grey.
void ScaleBrightness(const image::View& pixels, float factor);
void ScaleContrast(const image::View& pixels, float factor);
void ScaleSaturation(const image::View& pixels, float factor);

// Adds to the hue, which stops at 0 and 180, the lightness and the saturation.
void ShiftHls(const image::View& pixels, const std::array<int, 3>& shifts);

// Moves every pixel along the principal axes of ImageNet's colours, by so many deviations of each.
void ShiftLighting(const image::View& pixels, const std::array<double, 3>& weights);

}  // namespace mxnet::io
