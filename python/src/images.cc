// Image files to and from NumPy's arrays.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <memory>

#include "bindings.h"
#include "kernel/image.h"
#include "waiting.h"

namespace mxnet::python {
namespace {

using Pixels = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

image::Order OrderOf(bool is_rgb) { return is_rgb ? image::Order::kRgb : image::Order::kBgr; }

image::View ViewOf(const Pixels& pixels) {
  const bool is_wide = pixels.dtype() == nb::dtype<uint16_t>();
  Require(is_wide || pixels.dtype() == nb::dtype<uint8_t>(),
          "only uint8 can be encoded, or uint16 as PNG");
  Require(pixels.ndim() == 2 || pixels.ndim() == 3, "the image has ", pixels.ndim(),
          " axes; expected the shape (H, W) or (H, W, C)");
  const auto size = [&](size_t axis) {
    const size_t length = axis < pixels.ndim() ? pixels.shape(axis) : 1;
    Require(length <= INT32_MAX, "the image is too large to encode");
    return static_cast<int>(length);
  };
  return {const_cast<void*>(pixels.data()),  // NOLINT(*-const-cast): it is only read.
          {size(0), size(1), size(2), is_wide ? image::Depth::kUint16 : image::Depth::kUint8}};
}

nb::bytes Encode(const Pixels& pixels, std::string_view extension, int quality, bool is_rgb) {
  const image::View view = ViewOf(pixels);
  std::string file;
  LetOthersRun([&] {
    file = image::Encode(view, OrderOf(is_rgb), image::FormatFromExtension(extension), quality);
  });
  return nb::bytes(file.data(), file.size());
}

nb::ndarray<nb::numpy> ToNumpy(const image::View& view, std::unique_ptr<image::Canvas> canvas) {
  const nb::capsule owner(canvas.release(),
                          [](void* kept) noexcept { delete static_cast<image::Canvas*>(kept); });
  const std::array shape = {static_cast<size_t>(view.height), static_cast<size_t>(view.width),
                            static_cast<size_t>(view.channels)};
  const auto dtype =
      view.depth == image::Depth::kUint16 ? nb::dtype<uint16_t>() : nb::dtype<uint8_t>();
  return {view.data, view.channels == 1 ? 2U : 3U, shape.data(), owner, nullptr, dtype};
}

nb::ndarray<nb::numpy> Decode(const nb::bytes& file, int flag, bool to_rgb) {
  const std::string_view bytes(file.c_str(), file.size());
  auto canvas = std::make_unique<image::Canvas>();
  image::View view;
  LetOthersRun(
      [&] { view = image::Decode(bytes, image::ColorFromFlag(flag), OrderOf(to_rgb), *canvas); });
  return ToNumpy(view, std::move(canvas));
}

nb::ndarray<nb::numpy> Resize(const Pixels& pixels, int height, int width) {
  const image::View source = ViewOf(pixels);
  auto canvas = std::make_unique<image::Canvas>();
  const image::View target = canvas->Take({height, width, source.channels, source.depth});
  LetOthersRun([&] { image::Resize(source, target, image::Interpolation::kLinear); });
  return ToNumpy(target, std::move(canvas));
}

}  // namespace

void BindImages(nb::module_& module) {
  module.def("encode_image", Encode, nb::arg("pixels"), nb::arg("extension"), nb::arg("quality"),
             nb::arg("is_rgb") = false,
             "A .jpg or .png file of an array of shape (H, W) or (H, W, C).");
  module.def("resize_image", Resize, nb::arg("pixels"), nb::arg("height"), nb::arg("width"),
             "Bilinear, on an array such as decode_image gives.");
  module.def("decode_image", Decode, nb::arg("file"), nb::arg("flag"), nb::arg("to_rgb") = false,
             "A NumPy array, of shape (H, W) if grey. `flag` is 0 for grey, 1 for colour and -1 "
             "for the file's own channels and depth.");
}

}  // namespace mxnet::python
