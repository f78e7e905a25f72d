// Decoding, encoding and reshaping images, on the plugin in kernel/opencv/. Any number of threads
// may call these at once, before or after a fork, and each call stays on its caller's thread.
// Errors give the cause; callers add the file's name.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "storage/buffer.h"

namespace mxnet::image {

enum class Depth : uint8_t { kUint8, kInt8, kUint16, kInt32, kFloat32, kFloat64 };

constexpr int kMaxChannels = 512;  // As in OpenCV.

struct Layout {
  int height = 0;
  int width = 0;
  int channels = 0;
  Depth depth = Depth::kUint8;

  int64_t pixel_bytes() const;
  int64_t row_bytes() const { return width * pixel_bytes(); }
  friend bool operator==(const Layout&, const Layout&) = default;
};

// Borrowed rows of interleaved channels.
struct View : Layout {
  View() = default;
  View(void* first, const Layout& layout)
      : Layout(layout), data(static_cast<uint8_t*>(first)), stride(layout.row_bytes()) {}

  uint8_t* row(int64_t y) const { return data + (y * stride); }
  // The same memory. Throws if the rectangle is empty or does not lie inside.
  View Crop(int x, int y, int crop_width, int crop_height) const;

  uint8_t* data = nullptr;
  int64_t stride = 0;  // In bytes.
};

// Memory for one image after another, which only grows.
class Canvas {
 public:
  // Uninitialised, and valid until the next call.
  View Take(const Layout& layout);

 private:
  storage::Buffer memory_;
};

enum class Format : uint8_t { kJpeg, kPng, kBmp, kGif, kTiff, kWebp, kPnm };
enum class Order : uint8_t { kRgb, kBgr };
enum class Color : uint8_t {
  kGrey,       // One channel of uint8.
  kColor,      // Three of uint8. Transparency is dropped, and 16 bits keep their high byte.
  kUnchanged,  // One, three or, with transparency, four channels, of uint8 or uint16.
};

// From OpenCV's flags, which MXNet's parameters use: 0 is grey, 1 colour and -1 unchanged.
Color ColorFromFlag(int64_t flag);

struct Header {
  Format format;
  int height;
  int width;
};

// Needs no plugin. Refuses an image of more than MXNET_IMAGE_MAX_MEGAPIXELS.
Header ReadHeader(std::string_view file);

// Throws if the file is damaged or cut short. An EXIF orientation is ignored.
View Decode(std::string_view file, Color color, Order order, Canvas& canvas);
// As Decode, into a target of the header's size, with one or three channels of uint8.
void DecodeInto(std::string_view file, Order order, const View& target);

struct Rectangle {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

// Most damage to a JPEG image shows only at its end, so only parsing the rest is sure to find it.
enum class Rest : uint8_t { kChecked, kUnread };

// The pixels that cropping Decode's result would give. Faster, for a baseline JPEG image.
View DecodePart(std::string_view file, Color color, Order order, const Rectangle& part, Rest rest,
                Canvas& canvas);

// From an extension, such as ".jpg" or "PNG", of a format that can be written.
Format FormatFromExtension(std::string_view extension);
// `quality` is 0 to 100 for JPEG, and the level of compression, 0 to 9, for PNG.
std::string Encode(const View& source, Order order, Format format, int quality);

// The values are OpenCV's, and so MXNet's.
enum class Interpolation : uint8_t { kNearest, kLinear, kCubic, kArea, kLanczos, kExactLinear };
enum class Border : uint8_t { kConstant, kReplicate, kReflect, kWrap, kReflect101 };
using Fill = std::array<double, 4>;  // For each channel.

// In each of these the target has the source's channels and depth, and gives the result's size.
void Resize(const View& source, const View& target, Interpolation interpolation);
// `matrix` is 2 by 3, and takes a source point (x, y, 1) to its place in the target.
void WarpAffine(const View& source, const View& target, const std::array<double, 6>& matrix,
                Interpolation interpolation, const Fill& fill);
// Puts the source at (left, top), and a border all around it.
void AddBorder(const View& source, const View& target, int top, int left, Border border,
               const Fill& fill);

// Three channels of uint8, which may be converted in place. Hues are 0 to 180.
void ToHls(const View& source, Order order, const View& target);
void FromHls(const View& source, Order order, const View& target);

}  // namespace mxnet::image
