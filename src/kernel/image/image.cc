#include "kernel/image.h"
#include "base/parse.h"

#include <algorithm>

#include "base/error.h"
#include "kernel/image/backend.h"

namespace mxnet::image {
namespace {

void RequirePixels(const Layout& layout) {
  Require(layout.height > 0 && layout.width > 0 && layout.channels > 0, "an image of shape (",
          layout.height, ", ", layout.width, ", ", layout.channels, ") is empty");
}

void RequireAlike(const View& source, const View& target) {
  RequirePixels(source);
  RequirePixels(target);
  Require(source.channels <= kMaxChannels, "the image has ", source.channels,
          " channels; expected at most ", kMaxChannels);
  Require(source.channels == target.channels && source.depth == target.depth,
          "the source and the target differ in channels or depth");
}

void RequireColorPair(const View& source, const View& target) {
  RequirePixels(source);
  Require(source.channels == 3 && source.depth == Depth::kUint8 &&
              static_cast<const Layout&>(source) == target,
          "converting colours needs two images of one size, with three channels of uint8");
}

void DecodeTo(std::string_view file, Color color, Order order, Place place) {
  const Header header = ReadHeader(file);
  TheBackend().decode(file, header.format, color, order, [&](const Layout& layout) {
    Require(layout.height == header.height && layout.width == header.width,
            "the image is damaged: its header says ", header.width, "x", header.height,
            " pixels, but it has ", layout.width, "x", layout.height);
    return place(layout);
  });
}

}  // namespace

int64_t Layout::pixel_bytes() const {
  constexpr std::array<int64_t, 6> kSizes = {1, 1, 2, 4, 4, 8};
  return channels * kSizes[static_cast<size_t>(depth)];
}

View View::Crop(int x, int y, int crop_width, int crop_height) const {
  Require(x >= 0 && y >= 0 && crop_width > 0 && crop_height > 0 && crop_width <= width - x &&
              crop_height <= height - y,
          "cannot crop ", crop_width, "x", crop_height, " pixels at (", x, ", ", y,
          ") from an image of ", width, "x", height);
  View part = *this;
  part.data = row(y) + (x * pixel_bytes());
  part.height = crop_height;
  part.width = crop_width;
  return part;
}

View Canvas::Take(const Layout& layout) {
  RequirePixels(layout);
  int64_t bytes = 0;
  Require(!__builtin_mul_overflow(layout.row_bytes(), layout.height, &bytes),
          "out of memory: cannot allocate ", layout.width, "x", layout.height, " pixels");
  if (bytes > memory_.bytes()) memory_ = storage::Buffer(bytes);
  return {memory_.data(), layout};
}

Color ColorFromFlag(int64_t flag) {
  if (flag == 0) return Color::kGrey;
  if (flag == 1) return Color::kColor;
  Require(flag == -1, "the colour flag is ", flag,
          "; expected 0 (grey), 1 (colour) or -1 (unchanged)");
  return Color::kUnchanged;
}

View Decode(std::string_view file, Color color, Order order, Canvas& canvas) {
  View result;
  DecodeTo(file, color, order, [&](const Layout& layout) { return result = canvas.Take(layout); });
  return result;
}

void DecodeInto(std::string_view file, Order order, const View& target) {
  const Color color = target.channels == 1 ? Color::kGrey : Color::kColor;
  DecodeTo(file, color, order, [&](const Layout& layout) {
    Require(layout == target, "the image has shape (", layout.height, ", ", layout.width, ", ",
            layout.channels, "); expected (", target.height, ", ", target.width, ", ",
            target.channels, ")");
    return target;
  });
}

View DecodePart(std::string_view file, Color color, Order order, const Rectangle& part, Rest rest,
                Canvas& canvas) {
  if (ReadHeader(file).format != Format::kJpeg) {
    return Decode(file, color, order, canvas).Crop(part.x, part.y, part.width, part.height);
  }
  return TheBackend().decode_jpeg_part(file, color, order, part, rest,
                                       [&](const Layout& layout) { return canvas.Take(layout); });
}

Format FormatFromExtension(std::string_view extension) {
  const std::string name = LowerCase(extension.substr(extension.starts_with('.') ? 1 : 0));
  if (name == "jpg" || name == "jpeg") return Format::kJpeg;
  Require(name == "png", "cannot write images as '", extension, "'; expected .jpg, .jpeg or .png");
  return Format::kPng;
}

std::string Encode(const View& source, Order order, Format format, int quality) {
  RequirePixels(source);
  const bool is_png = format == Format::kPng;
  Require(is_png || format == Format::kJpeg, "only JPEG and PNG images can be written");
  const int highest = is_png ? 9 : 100;
  Require(quality >= 0 && quality <= highest, "the quality is ", quality, "; expected 0 to ",
          highest, " for ", is_png ? "PNG" : "JPEG");
  Require(source.channels == 1 || source.channels == 3 || source.channels == 4, "the image has ",
          source.channels, " channels; expected 1, 3 or 4");
  Require(source.depth == Depth::kUint8 || (is_png && source.depth == Depth::kUint16),
          "only uint8 can be encoded, or uint16 as PNG");
  const int longest = is_png ? 1'000'000 : 65'500;  // The limits of libpng and libjpeg.
  Require(std::max(source.height, source.width) <= longest, "the image has ", source.width, "x",
          source.height, " pixels; this format allows ", longest, " on a side");
  return TheBackend().encode(source, order, format, quality);
}

void Resize(const View& source, const View& target, Interpolation interpolation) {
  RequireAlike(source, target);
  TheBackend().resize(source, target, interpolation);
}

void WarpAffine(const View& source, const View& target, const std::array<double, 6>& matrix,
                Interpolation interpolation, const Fill& fill) {
  RequireAlike(source, target);
  TheBackend().warp_affine(source, target, matrix, interpolation, fill);
}

void AddBorder(const View& source, const View& target, int top, int left, Border border,
               const Fill& fill) {
  RequireAlike(source, target);
  Require(top >= 0 && left >= 0 && top <= target.height - source.height &&
              left <= target.width - source.width,
          "a border cannot have a negative width");
  TheBackend().add_border(source, target, top, left, border, fill);
}

void ToHls(const View& source, Order order, const View& target) {
  RequireColorPair(source, target);
  TheBackend().to_hls(source, order, target);
}

void FromHls(const View& source, Order order, const View& target) {
  RequireColorPair(source, target);
  TheBackend().from_hls(source, order, target);
}

}  // namespace mxnet::image
