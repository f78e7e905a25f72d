#include "io/image/draft.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/settings.h"
#include "io/record/file.h"

namespace mxnet::io {
namespace {

constexpr int64_t kBySize = 9;
constexpr int64_t kAtRandom = 10;
constexpr auto kLastInterpolation = static_cast<int64_t>(image::Interpolation::kLanczos);

template <class Body>
auto BlameRecord(const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw DamagedRecord(error.what());
  }
}

// What is added to an image is transparent.
image::Fill FillOf(int64_t value) {
  const auto level = static_cast<double>(value);
  return {level, level, level, 0};
}

// In place: each byte is written before or at the place that it is read from.
image::View KeepHighBytes(const image::View& wide) {
  const image::View narrow(wide.data, {wide.height, wide.width, wide.channels});
  for (int64_t i = 0; i < narrow.height * narrow.row_bytes(); ++i) {
    narrow.data[i] = reinterpret_cast<const uint16_t*>(wide.data)[i] >> 8;
  }
  return narrow;
}

}  // namespace

void InterMethod::Check(int64_t code) {
  Require((code >= 0 && code <= kLastInterpolation) || code == kBySize || code == kAtRandom,
          "inter_method must be from 0 to 4, or 9 or 10, but is ", code);
}

void ImageDraft::Open(std::string_view file, int channels, image::Rest rest) {
  const image::Header header = BlameRecord([&] { return image::ReadHeader(file); });
  file_ = file;
  channels_ = channels;
  rest_ = rest;
  part_ = {.width = header.width, .height = header.height};
  pixels_.reset();
}

const image::View& ImageDraft::Pixels() {
  if (!pixels_) Become(Decode());
  return *pixels_;
}

image::View ImageDraft::Decode() {
  image::Canvas& canvas = canvases_[spare_];
  if (channels_ != 4) {
    const image::Color color = channels_ == 1 ? image::Color::kGrey : image::Color::kColor;
    return BlameRecord(
        [&] { return image::DecodePart(file_, color, image::Order::kRgb, part_, rest_, canvas); });
  }
  image::View whole = BlameRecord(
      [&] { return image::Decode(file_, image::Color::kUnchanged, image::Order::kRgb, canvas); });
  Require(whole.channels == 4, "data_shape asks for 4 channels, but the image has ",
          whole.channels);
  if (whole.depth == image::Depth::kUint16) whole = KeepHighBytes(whole);
  Require(whole.depth == image::Depth::kUint8, "the image's values are not of 8 or 16 bits");
  return whole.Crop(part_.x, part_.y, part_.width, part_.height);
}

void ImageDraft::Crop(const image::Rectangle& part) {
  if (pixels_) pixels_ = pixels_->Crop(part.x, part.y, part.width, part.height);
  part_ = {part_.x + part.x, part_.y + part.y, part.width, part.height};
}

void ImageDraft::Resize(double new_height, double new_width, InterMethod method) {
  if (std::floor(new_height) == height() && std::floor(new_width) == width()) return;
  const image::View source = Pixels();
  const image::View target = Spare(new_height, new_width);
  image::Resize(source, target, Choose(method, target));
  Become(target);
}

void ImageDraft::ResizeShorterSide(int64_t side, InterMethod method) {
  const auto scaled = [&](int length) {
    return static_cast<double>(side) * length / std::min(height(), width());
  };
  Resize(scaled(height()), scaled(width()), method);
}

void ImageDraft::Warp(double new_height, double new_width, const std::array<double, 6>& matrix,
                      InterMethod method, int64_t fill) {
  const image::View source = Pixels();
  const image::View target = Spare(new_height, new_width);
  image::WarpAffine(source, target, matrix, Choose(method, target), FillOf(fill));
  Become(target);
}

void ImageDraft::Pad(double new_height, double new_width, int64_t top, int64_t left, int64_t fill) {
  const image::View source = Pixels();
  const image::View target = Spare(new_height, new_width);
  image::AddBorder(source, target, static_cast<int>(top), static_cast<int>(left),
                   image::Border::kConstant, FillOf(fill));
  Become(target);
}

image::View ImageDraft::Spare(double new_height, double new_width) {
  const double rows = std::max(std::floor(new_height), 1.0);
  const double columns = std::max(std::floor(new_width), 1.0);
  const int64_t limit = GetSetting(Setting::kImageMegapixels);
  Require(
      rows * columns <= static_cast<double>(limit) * 1e6 && std::max(rows, columns) <= INT32_MAX,
      "the image would grow to ", columns, "x", rows, " pixels, more than the ", limit,
      " million that MXNET_IMAGE_MAX_MEGAPIXELS allows");
  return canvases_[spare_].Take({static_cast<int>(rows), static_cast<int>(columns), channels_});
}

image::Interpolation ImageDraft::Choose(InterMethod method, const image::View& target) const {
  using enum image::Interpolation;
  if (method.code == kAtRandom) method.code = method.dice.Integer(0, kLastInterpolation);
  if (method.code != kBySize) return static_cast<image::Interpolation>(method.code);
  if (target.height > height() && target.width > width()) return kCubic;
  return target.height < height() && target.width < width() ? kArea : kLinear;
}

void ImageDraft::Become(const image::View& pixels) {
  pixels_ = pixels;
  part_ = {.width = pixels.width, .height = pixels.height};
  spare_ = 1 - spare_;
}

}  // namespace mxnet::io
