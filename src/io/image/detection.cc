#include "io/image/detection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "base/error.h"
#include "io/image/boxes.h"
#include "io/image/color.h"

namespace mxnet::io {
namespace {

// A row of labels starts with the image's channels, height and width, and the number of labels.
constexpr int64_t kRowHeader = 4;
constexpr double kLeastPadScale = 1.05;
constexpr int64_t kMostSamplers = 1000;

struct Range {
  double low;
  double high;

  // A share is never outside 0 to 1 but for rounding, so those bounds always hold.
  bool Admits(double share) const {
    return (low <= 0 || share >= low) && (high >= 1 || share <= high);
  }
};

// One way of proposing crops, and of judging them.
struct CropSampler {
  Range scale;
  Range aspect;
  Range overlap;
  Range sample_coverage;
  Range object_coverage;
  int64_t trials;

  // The aspect ratio is in pixels, and gives way where the crop would not fit.
  Box Propose(double image_aspect, Dice& dice) const {
    const double side = dice.Between(scale.low, scale.high);
    const double stretch =
        std::sqrt(dice.Between(std::max(aspect.low / image_aspect, side * side),
                               std::min(aspect.high / image_aspect, 1 / (side * side))));
    const auto width = static_cast<float>(std::min(side * stretch, 1.0));
    const auto height = static_cast<float>(std::min(side / stretch, 1.0));
    const auto left = static_cast<float>(dice.Between(0, 1 - width));
    const auto top = static_cast<float>(dice.Between(0, 1 - height));
    return {left, top, left + width, top + height};
  }

  bool Accepts(const Box& crop, const Box& object) const {
    const float shared = crop.SharedArea(object);
    return overlap.Admits(shared / (crop.area() + object.area() - shared)) &&
           sample_coverage.Admits(shared / crop.area()) &&
           object_coverage.Admits(shared / object.area());
  }
};

void Mirror(const image::View& pixels) {
  for (int y = 0; y < pixels.height; ++y) {
    uint8_t* left = pixels.row(y);
    uint8_t* right = left + pixels.row_bytes() - pixels.channels;
    for (; left < right; left += pixels.channels, right -= pixels.channels) {
      std::swap_ranges(left, left + pixels.channels, right);
    }
  }
}

class Detection final : public ImageTask, DetectionOptions {
 public:
  Detection(const DetectionOptions& options, const ImageShape& shape, int64_t most_labels)
      : DetectionOptions(options),
        shape_(shape),
        label_room_(std::max(label_pad_width, most_labels)) {
    Check(most_labels);
    for (int64_t i = 0; i < num_crop_sampler; ++i) samplers_.push_back(SamplerAt(i));
  }

  int64_t label_width() const override { return kRowHeader + label_room_; }

  void Prepare(ImageDraft& image, std::span<const float> labels, Dice& dice,
               std::span<float> row) const override {
    const int64_t fixed_width = DetectionOptions::label_width;
    Require(fixed_width <= 0 || std::ssize(labels) == fixed_width, "the image has ", labels.size(),
            " labels, but label_width is ", fixed_width);
    Require(std::ssize(labels) <= label_room_, "the image has ", labels.size(),
            " labels, but none had more than ", label_room_, " when the file was opened");
    ObjectLabels objects(labels);

    const InterMethod method = {inter_method, dice};
    if (resize > 0) image.ResizeShorterSide(resize, method);
    ChangeColor(image, dice);
    if (dice.Chance(rand_mirror_prob)) {
      Mirror(image.Pixels());
      objects.Mirror();
    }
    if (dice.Chance(rand_pad_prob)) Pad(image, objects, dice);
    if (dice.Chance(rand_crop_prob)) Crop(image, objects, dice);
    FitToBatch(image, method);

    std::ranges::fill(row, static_cast<float>(label_pad_value));
    row[0] = static_cast<float>(shape_.channels);
    row[1] = static_cast<float>(image.height());
    row[2] = static_cast<float>(image.width());
    row[3] = static_cast<float>(objects.values().size());
    std::ranges::copy(objects.values(), row.begin() + kRowHeader);
    if (image.height() < shape_.height || image.width() < shape_.width) {
      image.Pad(shape_.height, shape_.width, 0, 0, 0);
    }
  }

 private:
  void Check(int64_t most_labels) const {
    RequireWithin("label_pad_width", static_cast<double>(label_pad_width), -1, INT32_MAX);
    Require(label_pad_width <= 0 || label_pad_width >= most_labels, "label_pad_width is ",
            label_pad_width, ", but an image has ", most_labels, " labels");
    Require(resize == -1 || resize > 0, "resize must be above 0, or -1 for none, but is ", resize);
    InterMethod::Check(inter_method);
    RequireWithin("fill_value", static_cast<double>(fill_value), 0, 255);
    RequireWithin("num_crop_sampler", static_cast<double>(num_crop_sampler),
                  rand_crop_prob > 0 ? 1 : 0, kMostSamplers);
    RequireWithin("emit_overlap_thresh", emit_overlap_thresh, 0, 1);
    if (rand_pad_prob > 0) RequireAtLeast("max_pad_scale", max_pad_scale, 1);
    RequireAtLeast("max_random_contrast", max_random_contrast, 0);
    for (const auto& [name, radius] : {std::pair("max_random_hue", max_random_hue),
                                       {"max_random_saturation", max_random_saturation},
                                       {"max_random_illumination", max_random_illumination}}) {
      RequireWithin(name, static_cast<double>(radius), 0, INT32_MAX);
    }
    for (const auto& [name, probability] : {std::pair("rand_crop_prob", rand_crop_prob),
                                            {"rand_pad_prob", rand_pad_prob},
                                            {"rand_mirror_prob", rand_mirror_prob},
                                            {"random_hue_prob", random_hue_prob},
                                            {"random_saturation_prob", random_saturation_prob},
                                            {"random_illumination_prob", random_illumination_prob},
                                            {"random_contrast_prob", random_contrast_prob}}) {
      RequireWithin(name, probability, 0, 1);
    }
    const double color_chances =
        random_hue_prob + random_saturation_prob + random_illumination_prob + random_contrast_prob;
    Require(
        shape_.channels == 3 || color_chances == 0,
        "random hue, saturation, illumination and contrast need 3 channels, but data_shape has ",
        shape_.channels);
  }

  CropSampler SamplerAt(int64_t sampler) const {
    const auto value = [&](const std::string& name, const Reals& values, double most) {
      Require(values.size() == 1 || std::ssize(values) == num_crop_sampler, name, " has ",
              values.size(), " values; expected 1, or num_crop_sampler, which is ",
              num_crop_sampler);
      const double chosen = values[values.size() == 1 ? 0 : sampler];
      RequireWithin(name, chosen, 0, most);
      return chosen;
    };
    const auto range = [&](const char* name, const Reals& lows, const Reals& highs, double most) {
      const double high = value(Text("max_crop_", name), highs, most);
      return Range{value(Text("min_crop_", name), lows, high), high};
    };
    return {range("scales", min_crop_scales, max_crop_scales, 1),
            range("aspect_ratios", min_crop_aspect_ratios, max_crop_aspect_ratios, INT32_MAX),
            range("overlaps", min_crop_overlaps, max_crop_overlaps, 1),
            range("sample_coverages", min_crop_sample_coverages, max_crop_sample_coverages, 1),
            range("object_coverages", min_crop_object_coverages, max_crop_object_coverages, 1),
            static_cast<int64_t>(value("max_crop_trials", max_crop_trials, INT32_MAX))};
  }

  void ChangeColor(ImageDraft& image, Dice& dice) const {
    const auto draw = [&](double probability, auto radius) {
      return dice.Chance(probability) ? dice.Within(static_cast<double>(radius)) : 0;
    };
    const std::array shifts = {
        static_cast<int>(draw(random_hue_prob, max_random_hue)),
        static_cast<int>(draw(random_illumination_prob, max_random_illumination)),
        static_cast<int>(draw(random_saturation_prob, max_random_saturation))};
    if (shifts != std::array{0, 0, 0}) ShiftHls(image.Pixels(), shifts);
    // This iterator's contrast is measured from black.
    const double gain = draw(random_contrast_prob, max_random_contrast);
    if (gain != 0) ScaleBrightness(image.Pixels(), static_cast<float>(1 + gain));
  }

  void Pad(ImageDraft& image, ObjectLabels& objects, Dice& dice) const {
    const double scale = dice.Between(1, max_pad_scale);
    if (scale < kLeastPadScale) return;
    const double left = dice.Between(0, scale - 1);
    const double top = dice.Between(0, scale - 1);
    const auto pixels = [](double share, int length) {
      return static_cast<int64_t>(std::min<double>(share * length, INT32_MAX));
    };
    image.Pad(scale * image.height(), scale * image.width(), pixels(top, image.height()),
              pixels(left, image.width()), fill_value);
    objects.Reframe({static_cast<float>(-left), static_cast<float>(-top),
                     static_cast<float>(scale - left), static_cast<float>(scale - top)});
  }

  bool Emits(const Box& crop, const Box& object) const {
    if (crop_emit_mode == Emit::kCenter) return crop.HoldsCenterOf(object);
    return crop.SharedArea(object) > emit_overlap_thresh * object.area();
  }

  // The samplers have their trials in a random order, until one crop suits an object and keeps one.
  std::optional<Box> ChooseCrop(const ImageDraft& image, const ObjectLabels& objects,
                                Dice& dice) const {
    std::vector<CropSampler> samplers = samplers_;
    dice.Shuffle(samplers);
    for (const CropSampler& sampler : samplers) {
      for (int64_t trial = 0; trial < sampler.trials; ++trial) {
        const Box crop = sampler.Propose(static_cast<double>(image.width()) / image.height(), dice);
        const bool has_pixels = crop.width() * static_cast<float>(image.width()) >= 1 &&
                                crop.height() * static_cast<float>(image.height()) >= 1;
        if (!has_pixels) continue;
        if (!objects.has_objects()) return crop;
        if (objects.Any([&](const Box& object) { return sampler.Accepts(crop, object); }) &&
            objects.Any([&](const Box& object) { return Emits(crop, object); })) {
          return crop;
        }
      }
    }
    return std::nullopt;
  }

  void Crop(ImageDraft& image, ObjectLabels& objects, Dice& dice) const {
    const std::optional<Box> chosen = ChooseCrop(image, objects, dice);
    if (!chosen) return;
    const Box& crop = *chosen;
    objects.Keep([&](const Box& object) { return Emits(crop, object); });
    objects.Reframe(crop);
    const auto pixels = [](float share, int length) {
      return std::min(static_cast<int>(share * static_cast<float>(length)), length);
    };
    const int width = pixels(crop.width(), image.width());
    const int height = pixels(crop.height(), image.height());
    image.Crop({std::min(pixels(crop.left, image.width()), image.width() - width),
                std::min(pixels(crop.top, image.height()), image.height() - height), width,
                height});
  }

  void FitToBatch(ImageDraft& image, InterMethod method) const {
    if (resize_mode == Fit::kForce) {
      image.Resize(shape_.height, shape_.width, method);
      return;
    }
    // In float32, which gives MXNet's sizes.
    const auto height = static_cast<float>(image.height());
    const auto width = static_cast<float>(image.width());
    const float scale = std::min(static_cast<float>(shape_.height) / height,
                                 static_cast<float>(shape_.width) / width);
    if (scale < 1 || resize_mode == Fit::kFit) image.Resize(scale * height, scale * width, method);
  }

  ImageShape shape_;
  int64_t label_room_;
  std::vector<CropSampler> samplers_;
};

}  // namespace

std::unique_ptr<ImageTask> MakeDetectionTask(const DetectionOptions& options,
                                             const ImageShape& shape, int64_t most_labels) {
  return std::make_unique<Detection>(options, shape, most_labels);
}

}  // namespace mxnet::io
