// Decoding a rectangle of a JPEG image. Rows above it are only parsed, rows below it are not even
// that, and the transforms and the colour conversion run on little more than the rectangle.
#include <algorithm>

#include "base/error.h"
#include "kernel/opencv/decoders.h"
#include "kernel/opencv/jpeg.h"

namespace mxnet::image {
namespace {

// libjpeg interpolates colour as if the image ended where the crop does, and does not interpolate
// at all in a crop of only two samples. So a few more columns are decoded on each side.
constexpr int kMargin = 6;

}  // namespace

View DecodeJpegPart(std::string_view file, Color color, Order order, const Rectangle& part,
                    Rest rest, Place place) {
  JpegReader reader(file);
  jpeg_decompress_struct& info = reader.info();
  Require(part.x >= 0 && part.y >= 0 && part.width > 0 && part.height > 0 &&
              int64_t{part.x} + part.width <= info.image_width &&
              int64_t{part.y} + part.height <= info.image_height,
          "cannot crop ", part.width, "x", part.height, " pixels at (", part.x, ", ", part.y,
          ") from an image of ", info.image_width, "x", info.image_height);
  const bool is_common_kind = color != Color::kUnchanged && info.num_components != 4 &&
                              info.arith_code == 0 && jpeg_has_multiple_scans(&info) == 0;
  if (!is_common_kind) {
    View whole;
    DecodeJpeg(file, color, order, [&](const Layout& layout) { return whole = place(layout); });
    return whole.Crop(part.x, part.y, part.width, part.height);
  }

  const J_COLOR_SPACE colors = order == Order::kRgb ? JCS_EXT_RGB : JCS_EXT_BGR;
  info.out_color_space = color == Color::kGrey ? JCS_GRAYSCALE : colors;
  jpeg_start_decompress(&info);
  JDIMENSION left = std::max(part.x - kMargin, 0);
  JDIMENSION width = std::min<JDIMENSION>(part.x + part.width + kMargin, info.image_width) - left;
  jpeg_crop_scanline(&info, &left, &width);  // Moves the left edge out to that of a block.

  // The extra row takes the image's last one.
  const View rows = place({part.height + 1, static_cast<int>(width), info.output_components});
  const auto read_row = [&](int y) {
    JSAMPROW row = rows.row(y);
    jpeg_read_scanlines(&info, &row, 1);
  };
  if (part.y > 0) jpeg_skip_scanlines(&info, part.y);
  for (int y = 0; y < part.height; ++y) read_row(y);

  if (rest == Rest::kChecked) {
    // A skip to the very end would parse nothing.
    const JDIMENSION remaining = info.output_height - info.output_scanline;
    if (remaining > 1) jpeg_skip_scanlines(&info, remaining - 1);
    if (remaining > 0) read_row(part.height);
    jpeg_finish_decompress(&info);
  }
  return rows.Crop(part.x - static_cast<int>(left), 0, part.width, part.height);
}

}  // namespace mxnet::image
