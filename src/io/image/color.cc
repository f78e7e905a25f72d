#include "io/image/color.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernel/cpu/vectorize.h"

namespace mxnet::io {
namespace {

// The usual weights with red and blue exchanged, as in MXNet, whose statistics models expect.
constexpr std::array<float, 3> kGreyWeights = {0.114F, 0.587F, 0.299F};

// pixel * own + its grey * grey + offset, rounded down.
struct Mix {
  float own = 1;
  float grey = 0;
  std::array<float, 3> offsets = {0.5F, 0.5F, 0.5F};
  std::array<float, 3> limits = {255, 255, 255};
};

float GreyOf(const uint8_t* pixel) {
  return (kGreyWeights[0] * static_cast<float>(pixel[0])) +
         (kGreyWeights[1] * static_cast<float>(pixel[1])) +
         (kGreyWeights[2] * static_cast<float>(pixel[2]));
}

void MixRow(uint8_t* row, int64_t width, Mix mix) {
  for (int64_t x = 0; x < width; ++x) {
    const float grey = GreyOf(row + (3 * x)) * mix.grey;
    for (int c = 0; c < 3; ++c) {
      const float value = (static_cast<float>(row[(3 * x) + c]) * mix.own) + grey + mix.offsets[c];
      row[(3 * x) + c] = static_cast<uint8_t>(std::min(std::max(0.0F, value), mix.limits[c]));
    }
  }
}

void Apply(const image::View& pixels, const Mix& mix) {
  const auto mix_row = cpu::Vectorized<&MixRow>();
  for (int y = 0; y < pixels.height; ++y) mix_row(pixels.row(y), pixels.width, mix);
}

float MeanGrey(const image::View& pixels) {
  std::array<int64_t, 3> sums{};
  for (int y = 0; y < pixels.height; ++y) {
    const uint8_t* row = pixels.row(y);
    for (int64_t x = 0; x < pixels.width; ++x) {
      for (int c = 0; c < 3; ++c) sums[c] += row[(3 * x) + c];
    }
  }
  float total = 0;
  for (int c = 0; c < 3; ++c) total += kGreyWeights[c] * static_cast<float>(sums[c]);
  return total / static_cast<float>(int64_t{pixels.height} * pixels.width);
}

}  // namespace

void ScaleBrightness(const image::View& pixels, float factor) { Apply(pixels, {.own = factor}); }

void ScaleContrast(const image::View& pixels, float factor) {
  const float offset = ((1 - factor) * MeanGrey(pixels)) + 0.5F;
  Apply(pixels, {.own = factor, .offsets = {offset, offset, offset}});
}

void ScaleSaturation(const image::View& pixels, float factor) {
  Apply(pixels, {.own = factor, .grey = 1 - factor});
}

void ShiftHls(const image::View& pixels, const std::array<int, 3>& shifts) {
  Mix mix = {.limits = {180, 255, 255}};
  std::ranges::copy(shifts, mix.offsets.begin());
  image::ToHls(pixels, image::Order::kRgb, pixels);
  Apply(pixels, mix);
  image::FromHls(pixels, image::Order::kRgb, pixels);
}

void ShiftLighting(const image::View& pixels, const std::array<double, 3>& weights) {
  // The method is that of Krizhevsky et al., NIPS 2012. Each row is an axis, in RGB.
  constexpr std::array<double, 3> kDeviations = {55.46, 4.794, 1.148};
  constexpr std::array<std::array<double, 3>, 3> kAxes = {
      {{0.5675, 0.5808, 0.5836}, {0.7192, -0.0045, -0.6948}, {0.4009, -0.8140, 0.4203}}};
  Mix mix = {.offsets = {}};
  for (int axis = 0; axis < 3; ++axis) {
    for (int c = 0; c < 3; ++c) {
      mix.offsets[c] += static_cast<float>(weights[axis] * kDeviations[axis] * kAxes[axis][c]);
    }
  }
  Apply(pixels, mix);
}

}  // namespace mxnet::io
