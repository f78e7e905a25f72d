// RoI pooling that averages bilinear samples (He et al., ICCV 2017), in upright and rotated
// regions.
#include <numbers>

#include "operator/detection/linear_pooling.h"

namespace mxnet::detection {
namespace {

constexpr int64_t kMostSamples = 1024;
constexpr std::string_view kSamplesDoc =
    "The samples along each axis of a bin. Unless positive, one for each pixel, rounded up.";

// One axis of a region, cut into bins that each have evenly spaced samples.
template <class T>
class SampledAxis {
 public:
  SampledAxis(T start, T length, int64_t bins, int64_t samples)
      : start_(start),
        bin_size_(length / bins),
        samples_(samples > 0 ? samples : std::max(std::ceil(std::abs(bin_size_)), T{1})) {}

  T weight() const { return 1 / samples_; }

  // Visits a bin's samples that lie in [low, high]. The time is bounded, however large the bin is.
  void ForEach(int64_t bin, T low, T high, FunctionRef<void(T)> visit) const {
    const T origin = start_ + (bin * bin_size_);
    T first = 0;
    T count = samples_;
    if (samples_ > kMostSamples) {  // There is one for each pixel.
      const T entry = bin_size_ > 0 ? low - origin : origin - high;
      first = std::max(std::floor(entry / std::abs(bin_size_) * samples_) - 1, T{0});
      count = std::min(samples_ - first, (2 * (high - low)) + 4);
    }
    if (!std::isfinite(count)) return;
    for (int64_t i = 0; i < Truncate(count); ++i) {
      const T position = origin + ((first + i + T{0.5}) * bin_size_ / samples_);
      if (position >= low && position <= high) visit(position);
    }
  }

 private:
  T start_;
  T bin_size_;
  T samples_;
};

void CheckSamples(std::string_view name, int64_t samples) {
  Require(samples <= kMostSamples, name, " is ", samples, "; expected at most ", kMostSamples);
}

struct AlignParams {
  static constexpr std::string_view kName = "_contrib_ROIAlign";
  static constexpr std::string_view kSpreadName = "_roi_align_spread";
  static constexpr int64_t kRoiColumns = 5;

  Dims pooled_size;
  double spatial_scale;
  int64_t sample_ratio;
  bool position_sensitive;
  bool aligned;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    using Self = AlignParams;
    fields.Required("pooled_size", &Self::pooled_size, "The rows and columns of bins.");
    fields.Required("spatial_scale", &Self::spatial_scale, kScaleDoc);
    fields.Optional("sample_ratio", &Self::sample_ratio, "-1", kSamplesDoc);
    fields.Optional("position_sensitive", &Self::position_sensitive, "False",
                    "Whether each bin reads channels of its own, so that the output has fewer.");
    fields.Optional(
        "aligned", &Self::aligned, "False",
        "Whether pixels have their centres at halves, not at whole coordinates. If not, "
        "a region is at least one pixel wide and high.");
  }
  void Check() const {
    CheckPooledSize(pooled_size);
    CheckScale(spatial_scale);
    CheckSamples("sample_ratio", sample_ratio);
  }

  Bins BinsFor(const Shape& data) const {
    Bins bins = {data[1], pooled_size[0], pooled_size[1]};
    if (!position_sensitive || bins.channels == kUnknownDim) return bins;
    const int64_t count = Product(pooled_size);
    Require(bins.channels % count == 0, "data has ", bins.channels,
            " channels; position_sensitive needs a multiple of the ", count, " bins");
    return {bins.channels / count, bins.rows, bins.columns, bins.rows, bins.columns};
  }

  template <class T>
  std::vector<AxisTaps<T>> WeighAxis(T low, T high, int64_t bins, int64_t size) const {
    const T scale = spatial_scale;
    const T shift = aligned ? 0.5 : 0;
    const T start = (low * scale) - shift;
    const T length = (high * scale) - shift - start;
    const SampledAxis<T> axis(start, aligned ? length : std::max(length, T{1}), bins, sample_ratio);
    std::vector<AxisTaps<T>> taps(bins);
    for (int64_t bin = 0; bin < bins; ++bin) {
      axis.ForEach(bin, -1, size, [&](T at) { taps[bin].AddSample(at, size, axis.weight()); });
    }
    return taps;
  }

  template <class T>
  void Weigh(Region<T>& region) const {
    const auto box = Box<T>::Read(region.coordinates);
    region.SetSeparable(WeighAxis(box.top, box.bottom, pooled_size[0], region.height),
                        WeighAxis(box.left, box.right, pooled_size[1], region.width));
  }
};

struct RotatedParams {
  static constexpr std::string_view kName = "_contrib_RROIAlign";
  static constexpr std::string_view kSpreadName = "_rotated_roi_align_spread";
  static constexpr int64_t kRoiColumns = 6;

  Dims pooled_size;
  double spatial_scale;
  int64_t sampling_ratio;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    using Self = RotatedParams;
    fields.Required("pooled_size", &Self::pooled_size, "The rows and columns of bins.");
    fields.Required("spatial_scale", &Self::spatial_scale, kScaleDoc);
    fields.Optional("sampling_ratio", &Self::sampling_ratio, "-1", kSamplesDoc);
  }
  void Check() const {
    CheckPooledSize(pooled_size);
    CheckScale(spatial_scale);
    CheckSamples("sampling_ratio", sampling_ratio);
  }

  Bins BinsFor(const Shape& data) const { return {data[1], pooled_size[0], pooled_size[1]}; }

  template <class T>
  void Weigh(Region<T>& region) const {
    const auto scaled = [&](int i) {
      return region.coordinates[i] * static_cast<T>(spatial_scale);
    };
    const T center_x = scaled(0);
    const T center_y = scaled(1);
    const T width = std::max(scaled(2), T{1});
    const T height = std::max(scaled(3), T{1});
    const T angle = region.coordinates[4] * (std::numbers::pi / 180);
    const T cosine = std::cos(angle);
    const T sine = std::sin(angle);
    // u and v are the region's own axes, from its centre.
    const SampledAxis<T> along_u(-width / 2, width, pooled_size[1], sampling_ratio);
    const SampledAxis<T> along_v(-height / 2, height, pooled_size[0], sampling_ratio);
    // Samples count only inside a circle around the image.
    const T to_x = (region.width / T{2}) - center_x;
    const T to_y = (region.height / T{2}) - center_y;
    const T image_u = (to_x * cosine) - (to_y * sine);
    const T image_v = (to_x * sine) + (to_y * cosine);
    const T radius = (std::hypot(region.width, region.height) / 2) + 2;

    const auto sample = [&](T u, T v) {
      const T x = (u * cosine) + (v * sine) + center_x;
      const T y = (v * cosine) - (u * sine) + center_y;
      if (!(x >= -1 && x <= region.width && y >= -1 && y <= region.height)) return;
      AxisTaps<T> along_y;
      AxisTaps<T> along_x;
      along_y.AddSample(y, region.height, along_v.weight());
      along_x.AddSample(x, region.width, along_u.weight());
      region.Add(along_y, along_x);
    };
    for (int64_t row = 0; row < pooled_size[0]; ++row) {
      for (int64_t column = 0; column < pooled_size[1]; ++column) {
        along_v.ForEach(row, image_v - radius, image_v + radius, [&](T v) {
          along_u.ForEach(column, image_u - radius, image_u + radius, [&](T u) { sample(u, v); });
        });
        region.FinishBin();
      }
    }
  }
};

const OperatorFamily kFamily([] {
  RegisterLinearPooling<AlignParams>(
      "Cuts each region of interest into bins, and averages bilinear samples in each. The result "
      "has shape (RoIs, channels, rows, columns).");
  RegisterLinearPooling<RotatedParams>(
      "As ROIAlign, for rotated regions.",
      "Rows of (image, x, y, width, height, angle), with the angle in degrees, anticlockwise. One "
      "that has a negative image, or a coordinate that is not finite, gives zeros.");
});

}  // namespace
}  // namespace mxnet::detection
