#include "io/image/classification.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "io/image/color.h"

namespace mxnet::io {
namespace {

constexpr double kNoSizeLimit = 1e10;
constexpr int kCropAttempts = 10;

class Classification final : public ImageTask, ClassificationOptions {
 public:
  Classification(const ClassificationOptions& options, const ImageShape& shape)
      : ClassificationOptions(options),
        shape_(shape),
        aspects_{min_aspect_ratio.value_or(1 - max_aspect_ratio),
                 min_aspect_ratio ? max_aspect_ratio : 1 + max_aspect_ratio} {
    CheckGeometry();
    CheckColor();
  }

  int64_t label_width() const override { return ClassificationOptions::label_width; }

  void Prepare(ImageDraft& image, std::span<const float> labels, Dice& dice,
               std::span<float> row) const override {
    Require(labels.size() == row.size(), "the image has ", labels.size(),
            " labels, but label_width is ", row.size());
    std::ranges::copy(labels, row.begin());

    const InterMethod method = {inter_method, dice};
    if (resize > 0) image.ResizeShorterSide(resize, method);
    if (Warps()) Warp(image, method);
    if (pad > 0) {
      const double border = 2 * static_cast<double>(pad);
      image.Pad(image.height() + border, image.width() + border, pad, pad, fill_value);
    }
    if (max_crop_size > 0) {
      CropSquare(image, method);
    } else if (!random_resized_crop || !CropByArea(image, method)) {
      Enlarge(image, method);
      Crop(image, shape_.height, shape_.width, rand_crop, dice);
    }
    ChangeColor(image, dice);
  }

 private:
  void CheckGeometry() const {
    RequireWithin("label_width", static_cast<double>(label_width()), 1, INT32_MAX);
    Require(resize == -1 || resize > 0, "resize must be above 0, or -1 for none, but is ", resize);
    InterMethod::Check(inter_method);
    RequireWithin("fill_value", static_cast<double>(fill_value), 0, 255);
    RequireAtLeast("pad", static_cast<double>(pad), 0);
    Require(rotate >= -1, "rotate must be at least 0, or -1 for none, but is ", rotate,
            "; 360 more is the same angle");
    RequireWithin("max_rotate_angle", static_cast<double>(max_rotate_angle), 0, INT32_MAX);
    RequireAtLeast("max_shear_ratio", max_shear_ratio, 0);
    RequireAtLeast("max_aspect_ratio", max_aspect_ratio, 0);
    RequireAtLeast("min_aspect_ratio, which by default is 1 - max_aspect_ratio,", aspects_[0], 0);
    RequireAtLeast("min_random_scale", min_random_scale, 0);
    RequireAtLeast("max_random_scale", max_random_scale, 0);
    RequireWithin("min_img_size", min_img_size, 0, max_img_size);
    RequireAtLeast("min_random_area", min_random_area, 0);
    RequireAtLeast("max_random_area", max_random_area, 0);
    const bool crops_square = min_crop_size != -1 || max_crop_size != -1;
    Require(!crops_square || (min_crop_size > 0 && min_crop_size <= max_crop_size),
            "min_crop_size and max_crop_size must both be above 0, and in order, but are ",
            min_crop_size, " and ", max_crop_size);
    Require(!random_resized_crop || !(crops_square || rand_crop || Scales()),
            "random_resized_crop cannot be combined with rand_crop, min_crop_size, max_crop_size, "
            "min_random_scale or max_random_scale");
  }

  void CheckColor() const {
    RequireAtLeast("brightness", brightness, 0);
    RequireAtLeast("contrast", contrast, 0);
    RequireAtLeast("saturation", saturation, 0);
    RequireAtLeast("pca_noise", pca_noise, 0);
    RequireWithin("random_h", static_cast<double>(random_h), 0, INT32_MAX);
    RequireWithin("random_s", static_cast<double>(random_s), 0, INT32_MAX);
    RequireWithin("random_l", static_cast<double>(random_l), 0, INT32_MAX);
    Require(shape_.channels == 3 || !(Jitters() || ShiftsHls() || pca_noise > 0),
            "brightness, contrast, saturation, pca_noise, random_h, random_s and random_l need 3 "
            "channels, but data_shape has ",
            shape_.channels);
  }

  bool Scales() const { return min_random_scale != 1 || max_random_scale != 1; }
  bool VariesAspect() const { return aspects_[0] != 1 || aspects_[1] != 1; }
  bool Jitters() const { return brightness > 0 || contrast > 0 || saturation > 0; }
  bool ShiftsHls() const { return random_h > 0 || random_s > 0 || random_l > 0; }
  bool Warps() const {
    return rotate > 0 || !rotate_list.empty() || max_rotate_angle > 0 || max_shear_ratio > 0 ||
           Scales() || (VariesAspect() && !random_resized_crop) || min_img_size != 0 ||
           max_img_size != kNoSizeLimit;
  }

  int64_t Degrees(Dice& dice) const {
    if (!rotate_list.empty()) return rotate_list[dice.Integer(0, std::ssize(rotate_list) - 1)];
    return rotate > 0 ? rotate : dice.Integer(-max_rotate_angle, max_rotate_angle);
  }

  // Turns, stretches and shears about the centre. The frame follows the scale alone.
  void Warp(ImageDraft& image, InterMethod method) const {
    Dice& dice = method.dice;
    const double angle = static_cast<double>(Degrees(dice)) * std::numbers::pi / 180;
    const double shear = dice.Within(max_shear_ratio);
    const auto scale = static_cast<float>(dice.Between(min_random_scale, max_random_scale));
    const double aspect = random_resized_crop ? 1 : dice.Between(aspects_[0], aspects_[1]);
    const double across = 2 * scale / (1 + aspect);
    const double down = across * aspect;

    const double yx = -down * std::sin(angle);
    const double yy = down * std::cos(angle);
    const double xx = (across * std::cos(angle)) + (shear * yx);
    const double xy = (across * std::sin(angle)) + (shear * yy);
    const auto frame = [&](int length) {
      return std::clamp<double>(scale * static_cast<float>(length), min_img_size, max_img_size);
    };
    const int width = image.width();
    const int height = image.height();
    const double left = (frame(width) - (xx * width) - (xy * height)) / 2;
    const double top = (frame(height) - (yx * width) - (yy * height)) / 2;
    image.Warp(frame(height), frame(width), {xx, xy, left, yx, yy, top}, method, fill_value);
  }

  static void Crop(ImageDraft& image, int height, int width, bool is_random, Dice& dice) {
    const auto start = [&](int room) {
      return is_random ? static_cast<int>(dice.Integer(0, room)) : room / 2;
    };
    image.Crop({start(image.width() - width), start(image.height() - height), width, height});
  }

  void CropSquare(ImageDraft& image, InterMethod method) const {
    Require(max_crop_size <= std::min(image.height(), image.width()), "the image is ",
            image.width(), "x", image.height(), ", which is smaller than max_crop_size, ",
            max_crop_size);
    const auto side = static_cast<int>(method.dice.Integer(min_crop_size, max_crop_size));
    Crop(image, side, side, rand_crop, method.dice);
    image.Resize(shape_.height, shape_.width, method);
  }

  // False if no crop that was tried fits in the image.
  bool CropByArea(ImageDraft& image, InterMethod method) const {
    if (min_random_area == 1 && max_random_area == 1 && !VariesAspect()) return false;
    Dice& dice = method.dice;
    for (int attempt = 0; attempt < kCropAttempts; ++attempt) {
      const double area =
          dice.Between(min_random_area, max_random_area) * image.height() * image.width();
      const double aspect = dice.Between(aspects_[0], aspects_[1]);
      double width = std::round(std::sqrt(area * aspect));
      double height = std::round(std::sqrt(area / aspect));
      if (dice.Chance(0.5)) std::swap(width, height);
      if (width >= 1 && height >= 1 && width <= image.width() && height <= image.height()) {
        Crop(image, static_cast<int>(height), static_cast<int>(width), true, dice);
        image.Resize(shape_.height, shape_.width, method);
        return true;
      }
    }
    return false;
  }

  // One side after the other and in float32, which gives MXNet's sizes and pixels.
  void Enlarge(ImageDraft& image, InterMethod method) const {
    const auto scaled = [](int length, int from, int to) {
      return static_cast<float>(to) / static_cast<float>(from) * static_cast<float>(length);
    };
    if (image.height() < shape_.height) {
      image.Resize(shape_.height, scaled(image.width(), image.height(), shape_.height), method);
    }
    if (image.width() < shape_.width) {
      image.Resize(scaled(image.height(), image.width(), shape_.width), shape_.width, method);
    }
  }

  void ChangeColor(ImageDraft& image, Dice& dice) const {
    if (Jitters()) {
      std::array jitters = {std::pair(&ScaleBrightness, brightness),
                            std::pair(&ScaleContrast, contrast),
                            std::pair(&ScaleSaturation, saturation)};
      dice.Shuffle(jitters);
      for (const auto& [change, radius] : jitters) {
        if (radius > 0) change(image.Pixels(), static_cast<float>(1 + dice.Within(radius)));
      }
    }
    if (ShiftsHls()) {
      // MXNet's shifts have this distribution: flat in the middle, and falling to either end.
      const auto shift = [&](int64_t radius) {
        const double flat = dice.Within(0.8);
        return static_cast<int>((flat + dice.Within(0.2)) * static_cast<double>(radius));
      };
      ShiftHls(image.Pixels(), {shift(random_h), shift(random_l), shift(random_s)});
    }
    if (pca_noise > 0) {
      const auto weight = [&] { return pca_noise * dice.Normal(); };
      ShiftLighting(image.Pixels(), {weight(), weight(), weight()});
    }
  }

  ImageShape shape_;
  std::array<double, 2> aspects_;
};

}  // namespace

std::unique_ptr<ImageTask> MakeClassificationTask(const ClassificationOptions& options,
                                                  const ImageShape& shape) {
  return std::make_unique<Classification>(options, shape);
}

}  // namespace mxnet::io
