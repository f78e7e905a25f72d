// MNIST's IDX files, and the headers of images. Other projects' libraries decode the pixels.
#include "io/tables/mnist_file.h"
#include "kernel/image.h"
#include "target.h"

namespace mxnet::fuzz {
namespace {

bool ReadIdx(std::string_view file) {
  const std::string path = ScratchFile("ubyte", file);
  const auto read = [&](int rank) {
    return Accepts([&] {
      const NDArray array = io::ReadIdxFile(path, rank);
      Check(array.shape().rank() == rank, "an IDX file gives the shape ", array.shape());
    });
  };
  return read(3) || read(1);
}

bool ReadImage(std::string_view file) {
  constexpr int64_t kMostPixels = 1 << 14;  // More are legal, but slow.
  return Accepts([&] {
    const image::Header header = image::ReadHeader(file);
    if (int64_t{header.height} * header.width > kMostPixels) return;
    image::Canvas canvas;
    for (const image::Color color : {image::Color::kUnchanged, image::Color::kGrey}) {
      image::Decode(file, color, image::Order::kRgb, canvas);
    }
    const image::Rectangle corner = {header.width / 2, header.height / 2, 1, 1};
    image::DecodePart(file, image::Color::kColor, image::Order::kRgb, corner, image::Rest::kChecked,
                      canvas);
  });
}

bool ReadEither(std::string_view file) { return ReadImage(file) || ReadIdx(file); }

[[maybe_unused]] const bool kImages = Register({"images", ReadEither});

}  // namespace
}  // namespace mxnet::fuzz
