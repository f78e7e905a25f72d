// An image on its way from a record to a batch. Decoding waits until pixels are needed, so that
// what has been cropped away by then is never decoded.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "io/image/dice.h"
#include "kernel/image.h"

namespace mxnet::io {

// MXNet's `inter_method`: one of OpenCV's five, one that suits the sizes, or one of five at random.
struct InterMethod {
  static void Check(int64_t code);

  int64_t code;
  Dice& dice;
};

// Keeps its memory from one image to the next. What decodes throws DamagedRecord for a bad file.
class ImageDraft {
 public:
  // `file` must outlive the work on it. Pixels are uint8: grey, RGB or RGBA.
  void Open(std::string_view file, int channels, image::Rest rest);

  int height() const { return part_.height; }
  int width() const { return part_.width; }
  const image::View& Pixels();

  void Crop(const image::Rectangle& part);
  // Sizes are rounded down, to at least one pixel, and an absurd one is refused.
  void Resize(double new_height, double new_width, InterMethod method);
  void ResizeShorterSide(int64_t side, InterMethod method);
  void Warp(double new_height, double new_width, const std::array<double, 6>& matrix,
            InterMethod method, int64_t fill);
  void Pad(double new_height, double new_width, int64_t top, int64_t left, int64_t fill);

 private:
  image::View Decode();
  image::View Spare(double new_height, double new_width);
  image::Interpolation Choose(InterMethod method, const image::View& target) const;
  void Become(const image::View& pixels);

  std::string_view file_;
  int channels_ = 0;
  image::Rest rest_ = image::Rest::kChecked;
  image::Rectangle part_;  // Within the file's image, until that is decoded.
  std::optional<image::View> pixels_;
  std::array<image::Canvas, 2> canvases_;
  int spare_ = 0;
};

}  // namespace mxnet::io
