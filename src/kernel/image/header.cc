// An image's size, from its first bytes. Only these formats reach a decoder, so none can allocate
// memory for a size that was not checked.
#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/error.h"
#include "base/settings.h"
#include "kernel/image.h"
#include "kernel/image/tiff.h"

namespace mxnet::image {
namespace {

struct Size {
  int64_t width = 0;
  int64_t height = 0;
};

class Bytes {
 public:
  Bytes(std::string_view file, bool is_big_endian) : file_(file), is_big_endian_(is_big_endian) {}

  // An unsigned number of up to 4 bytes.
  int64_t At(int64_t offset, int count = 1) const {
    Require(offset + count <= std::ssize(file_), "the image is cut short in its header");
    int64_t number = 0;
    for (int i = 0; i < count; ++i) {
      const char byte = file_[offset + (is_big_endian_ ? i : count - 1 - i)];
      number = (number << 8) | static_cast<uint8_t>(byte);
    }
    return number;
  }

 private:
  std::string_view file_;
  bool is_big_endian_;
};

void RequireWithinLimit(const Size& size) {
  const int64_t limit = GetSetting(Setting::kImageMegapixels);
  Require(std::max(size.width, size.height) <= INT32_MAX &&
              size.width * size.height <= limit * 1'000'000,
          "the image claims ", size.width, "x", size.height, " pixels, more than the ", limit,
          " million that MXNET_IMAGE_MAX_MEGAPIXELS allows");
}

Size JpegSize(std::string_view file) {
  const Bytes bytes(file, true);
  for (int64_t at = 2;;) {
    while (bytes.At(at) != 0xFF) ++at;  // libjpeg passes over stray bytes too.
    while (bytes.At(at) == 0xFF) ++at;
    const int64_t marker = bytes.At(at++);
    const bool starts_frame =
        (marker & 0xF0) == 0xC0 && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
    if (starts_frame) return {bytes.At(at + 5, 2), bytes.At(at + 3, 2)};
    Require(marker != 0xD9 && marker != 0xDA, "the image is damaged: it has no frame header");
    const bool has_length = marker > 0x01 && (marker < 0xD0 || marker > 0xD8);
    if (has_length) at += bytes.At(at, 2);
  }
}

Size PngSize(std::string_view file) {
  const Bytes bytes(file, true);
  const Size size = {bytes.At(16, 4), bytes.At(20, 4)};
  Require(file.substr(12, 4) == "IHDR", "the image is damaged: it does not start with IHDR");
  return size;
}

Size BmpSize(std::string_view file) {
  const Bytes bytes(file, false);
  const bool is_oldest_kind = bytes.At(14, 4) == 12;
  if (is_oldest_kind) return {bytes.At(18, 2), bytes.At(20, 2)};
  // The height is negative if the rows go downwards.
  return {bytes.At(18, 4), std::abs(int64_t{static_cast<int32_t>(bytes.At(22, 4))})};
}

Size GifSize(std::string_view file) {
  const Bytes bytes(file, false);
  return {bytes.At(6, 2), bytes.At(8, 2)};
}

Size WebpSize(std::string_view file) {
  const Bytes bytes(file, false);
  Require(bytes.At(4, 4) + 8 <= std::ssize(file), "the image is cut short");
  const int64_t kind = bytes.At(15);  // The last letter of VP8X, VP8L or "VP8 ".
  if (kind == 'X') return {bytes.At(24, 3) + 1, bytes.At(27, 3) + 1};
  if (kind != 'L') return {bytes.At(26, 2) & 0x3FFF, bytes.At(28, 2) & 0x3FFF};
  const int64_t bits = bytes.At(21, 4);
  return {(bits & 0x3FFF) + 1, ((bits >> 14) & 0x3FFF) + 1};
}

Size TiffSize(std::string_view file) {
  constexpr int kWidth = 256;
  constexpr int kHeight = 257;
  constexpr int kOrientation = 274;
  constexpr int kTileWidth = 322;
  constexpr int kTileHeight = 323;
  const auto find = [&](int tag) { return FindTiffField(file, tag).value; };
  RequireWithinLimit({find(kTileWidth), find(kTileHeight)});
  // Here the orientation is part of the format, and not EXIF's.
  const int64_t orientation = find(kOrientation);
  if (orientation >= 5 && orientation <= 8) return {find(kHeight), find(kWidth)};
  return {find(kWidth), find(kHeight)};
}

Size PnmSize(std::string_view file) {
  const Bytes bytes(file, false);
  int64_t at = 2;
  const auto next = [&] { return static_cast<int>(bytes.At(at)); };
  const auto read_number = [&] {
    for (bool in_comment = false; in_comment || std::isdigit(next()) == 0; ++at) {
      in_comment = next() == '#' || (in_comment && next() != '\n' && next() != '\r');
    }
    int64_t number = 0;
    for (; std::isdigit(next()) != 0; ++at) {
      number = std::min<int64_t>((number * 10) + (next() - '0'), UINT32_MAX);
    }
    return number;
  };
  const int64_t width = read_number();
  return {width, read_number()};
}

std::pair<Format, Size> Identify(std::string_view file) {
  using std::string_view_literals::operator""sv;
  if (file.starts_with("\xFF\xD8\xFF")) return {Format::kJpeg, JpegSize(file)};
  if (file.starts_with("\x89PNG\r\n\x1A\n")) return {Format::kPng, PngSize(file)};
  if (file.starts_with("BM")) return {Format::kBmp, BmpSize(file)};
  if (file.starts_with("GIF8")) return {Format::kGif, GifSize(file)};
  if (file.starts_with("II*\0"sv) || file.starts_with("MM\0*"sv)) {
    return {Format::kTiff, TiffSize(file)};
  }
  if (file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WEBP") {
    return {Format::kWebp, WebpSize(file)};
  }
  if (file.size() >= 3 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6' &&
      std::isspace(static_cast<uint8_t>(file[2])) != 0) {
    return {Format::kPnm, PnmSize(file)};
  }
  Require(!file.empty(), "the image is empty: it has no bytes");
  Fail("the data is not a JPEG, PNG, BMP, GIF, TIFF, WebP or PNM image");
}

}  // namespace

TiffField FindTiffField(std::string_view file, int tag) {
  const bool is_big_endian = file[0] == 'M';
  const Bytes bytes(file, is_big_endian);
  const int64_t directory = bytes.At(4, 4);
  // libtiff too takes the first entry with a tag.
  for (int64_t i = 0; i < bytes.At(directory, 2); ++i) {
    const int64_t entry = directory + 2 + (12 * i);
    if (bytes.At(entry, 2) != tag) continue;
    const int64_t type = bytes.At(entry + 2, 2);
    Require(type == 3 || type == 4, "the image is damaged: tag ", tag, " is not an integer");
    if (bytes.At(entry + 4, 4) != 1) break;
    const int size = type == 3 ? 2 : 4;
    return {bytes.At(entry + 8, size), entry + 8 + (is_big_endian ? size - 1 : 0)};
  }
  return {};
}

Header ReadHeader(std::string_view file) {
  const auto [format, size] = Identify(file);
  Require(size.width > 0 && size.height > 0, "the image is damaged: it claims ", size.width, "x",
          size.height, " pixels");
  RequireWithinLimit(size);
  return {format, static_cast<int>(size.height), static_cast<int>(size.width)};
}

}  // namespace mxnet::image
