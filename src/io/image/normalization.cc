#include "io/image/normalization.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/stream.h"
#include "ndarray/files/array_file.h"

namespace mxnet::io {
namespace {

std::array<float, 4> Floats(double red, double green, double blue, double alpha) {
  return {static_cast<float>(red), static_cast<float>(green), static_cast<float>(blue),
          static_cast<float>(alpha)};
}

ArraySpec MeanSpec(const ImageShape& shape) {
  return {{shape.channels, shape.height, shape.width}, DType::kFloat32};
}

}  // namespace

Normalization::Normalization(const NormalizationOptions& options, const ImageShape& shape,
                             DType dtype)
    : options_(options),
      shape_(shape),
      means_(Floats(options.mean_r, options.mean_g, options.mean_b, options.mean_a)),
      deviations_(Floats(options.std_r, options.std_g, options.std_b, options.std_a)) {
  for (int c = 0; c < 4; ++c) {
    Require(std::isfinite(means_[c]), "mean_", "rgba"[c], " must be finite, but is ", means_[c]);
    Require(std::isfinite(deviations_[c]) && deviations_[c] != 0, "std_", "rgba"[c],
            " must be finite and not 0, but is ", deviations_[c]);
  }
  Require(std::isfinite(options.scale), "scale must be finite, but is ", options.scale);
  RequireAtLeast("max_random_contrast", options.max_random_contrast, 0);
  RequireAtLeast("max_random_illumination", options.max_random_illumination, 0);

  const bool has_means = means_ != Floats(0, 0, 0, 0);
  const bool scales = deviations_ != Floats(1, 1, 1, 1) || options.scale != 1 ||
                      options.max_random_contrast != 0 || options.max_random_illumination != 0;
  Require(dtype == DType::kFloat32 || !scales, "batches of ", dtype,
          " cannot be scaled: std_r, std_g, std_b, std_a, scale, max_random_contrast and "
          "max_random_illumination need float32");
  Require(dtype != DType::kUint8 || (!has_means && options.mean_img.empty()),
          "batches of uint8 cannot have a mean taken off: mean_r, mean_g, mean_b, mean_a and "
          "mean_img need float32 or int8");

  if (options.mean_img.empty()) return;
  if (has_means) Warn("mean_img takes the place of mean_r, mean_g, mean_b and mean_a");
  if (Blame(options.mean_img, [&] { return FindFile(options.mean_img); })) LoadMeanImage();
}

void Normalization::LoadMeanImage() {
  const ArrayFile file = LoadArrays(options_.mean_img);
  Require(file.arrays.size() == 1 && file.arrays[0], options_.mean_img, ": there are ",
          file.arrays.size(), " arrays; mean_img must hold one, with values");
  const NDArray& mean = file.arrays[0];
  Require(mean.spec() == MeanSpec(shape_), options_.mean_img, ": the mean image is ", mean.spec(),
          "; expected ", MeanSpec(shape_));
  // One that was saved from a GPU has gone back there.
  mean.Read([&](const Tensor& values) {
    mean_image_.assign(values.data<float>(), values.data<float>() + values.size());
  });
}

void Normalization::SetMeanImage(std::vector<float> planes) {
  const NDArray mean(MeanSpec(shape_), Context{});
  std::ranges::copy(planes, mean.tensor().data<float>());
  SaveArrays(options_.mean_img, {.arrays = {mean}, .names = {"mean_img"}});
  mean_image_ = std::move(planes);
}

PixelMap Normalization::Draw(Dice& dice) const {
  PixelMap map = {.means = means_,
                  .mean_image = mean_image_.empty() ? nullptr : mean_image_.data(),
                  .mirrors = options_.mirror || (options_.rand_mirror && dice.Chance(0.5))};
  const auto gain =
      static_cast<float>(options_.scale * (1 + dice.Within(options_.max_random_contrast)));
  const auto offset =
      static_cast<float>(options_.scale * dice.Within(options_.max_random_illumination));
  for (int c = 0; c < 4; ++c) {
    map.factors[c] = gain / deviations_[c];
    map.offsets[c] = offset / deviations_[c];
  }
  return map;
}

}  // namespace mxnet::io
