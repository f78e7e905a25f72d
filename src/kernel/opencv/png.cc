#include <png.h>

#include <bit>
#include <cstring>

#include "base/error.h"
#include "kernel/opencv/decoders.h"

namespace mxnet::image {
namespace {

// libpng's frames own no memory, so unwinding them is as safe as its longjmp.
[[noreturn]] void Throw(png_structp /*png*/, const char* message) {
  Fail("the PNG image is damaged: ", message);
}

// Warnings concern chunks that hold no pixels, such as colour profiles.
void Ignore(png_structp /*png*/, const char* /*message*/) {}

void ReadBytes(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  Require(count <= rest.size(), "the PNG image is cut short");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

struct PngState {
  PngState() = default;
  PngState(const PngState&) = delete;
  PngState& operator=(const PngState&) = delete;
  ~PngState() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, Throw, Ignore);
  png_infop info = png_create_info_struct(png);
};

// Tells libpng how to convert the stored pixels.
void ChooseConversions(png_structp png, png_infop info, Color color, Order order) {
  const int type = png_get_color_type(png, info);
  const bool has_color = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool keeps_alpha =
      color == Color::kUnchanged && ((type & PNG_COLOR_MASK_ALPHA) != 0 ||
                                     (has_color && png_get_valid(png, info, PNG_INFO_tRNS) != 0));
  const bool is_grey =
      color == Color::kGrey || (color == Color::kUnchanged && !has_color && !keeps_alpha);
  png_set_expand(png);  // Palettes, fewer than 8 bits, and a transparent colour.
  if (!keeps_alpha) png_set_strip_alpha(png);
  if (color != Color::kUnchanged) {
    png_set_strip_16(png);
  } else if (std::endian::native == std::endian::little) {
    png_set_swap(png);
  }
  if (is_grey && has_color) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (!is_grey && !has_color) png_set_gray_to_rgb(png);
  if (order == Order::kBgr) png_set_bgr(png);
}

}  // namespace

void DecodePng(std::string_view file, Color color, Order order, Place place) {
  const PngState state;
  png_structp png = state.png;
  png_infop info = state.info;
  Require(info != nullptr, "out of memory: cannot start to decode a PNG image");
  png_set_read_fn(png, &file, ReadBytes);
  png_read_info(png, info);
  ChooseConversions(png, info, color, order);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const View target =
      place({static_cast<int>(png_get_image_height(png, info)),
             static_cast<int>(png_get_image_width(png, info)), png_get_channels(png, info),
             png_get_bit_depth(png, info) == 16 ? Depth::kUint16 : Depth::kUint8});
  for (int pass = 0; pass < passes; ++pass) {
    for (int y = 0; y < target.height; ++y) png_read_row(png, target.row(y), nullptr);
  }
  png_read_end(png, nullptr);
}

}  // namespace mxnet::image
