#include "operator/nn/window.h"

#include <algorithm>
#include <array>

namespace mxnet {
namespace {

// Keeps the products of a window's parameters with each other far from overflow.
constexpr int64_t kLargestParameter = INT32_MAX;
// Leaves room to add those products to the size of an image's axis.
constexpr int64_t kLargestImageSize = int64_t{1} << 61;

}  // namespace

std::string_view ToString(Layout layout) {
  constexpr std::array kNames = {"None", "NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"};
  return kNames.at(static_cast<size_t>(layout));
}

Layout ChannelsLastLayout(int image_rank) {
  return static_cast<Layout>(static_cast<int>(Layout::kNwc) + image_rank - 1);
}

void CheckLayout(Layout layout, int image_rank) {
  Require(layout == Layout::kDefault || std::ssize(ToString(layout)) == image_rank + 2,
          "layout is ", layout, "; expected one for ", image_rank, "-dimensional images");
}

void CheckKernel(const Dims& kernel) {
  Require(!kernel.empty() && kernel.size() <= Window::kMaxRank, "kernel is ", kernel,
          "; expected 1, 2 or 3 sizes");
  CheckPerAxis("kernel", kernel, kernel, 1);
  Shape(kernel).size();  // Throws if it overflows.
}

void CheckPerAxis(std::string_view name, const Dims& values, const Dims& kernel, int64_t lowest) {
  Require(values.empty() || values.size() == kernel.size(), name, " is ", values,
          "; expected an entry for each axis of the kernel ", kernel);
  const auto in_range = [&](int64_t value) {
    return value >= lowest && value <= kLargestParameter;
  };
  Require(std::ranges::all_of(values, in_range), name, " is ", values, "; expected entries from ",
          lowest, " to ", kLargestParameter);
}

ImageShape ImageShape::Of(std::string_view name, const Shape& shape, int image_rank,
                          bool channels_last) {
  if (!shape.has_rank()) return {kUnknownDim, kUnknownDim, Dims(image_rank, kUnknownDim)};
  Require(shape.rank() == image_rank + 2, name, " has shape ", shape, "; expected ", image_rank + 2,
          " axes for a ", image_rank, "-dimensional kernel");
  const int64_t* sizes = shape.begin() + (channels_last ? 1 : 2);
  Require(std::all_of(sizes, sizes + image_rank, [](int64_t n) { return n <= kLargestImageSize; }),
          name, " has shape ", shape, "; its images are too large to address");
  return {shape[0], shape[channels_last ? image_rank + 1 : 1], Dims(sizes, sizes + image_rank)};
}

Shape ImageShape::Joined(bool channels_last) const {
  Dims dims = sizes;
  dims.insert(channels_last ? dims.end() : dims.begin(), channels);
  dims.insert(dims.begin(), count);
  return dims;
}

void SetWindow(Window& window, const ImageShape& input, bool channels_last, const Dims& kernel,
               const Dims& stride, const Dims& dilate, const Dims& pad) {
  window.batch = input.count;
  window.channels = input.channels;
  window.channels_last = channels_last;
  window.rank = static_cast<int>(kernel.size());
  for (int i = 0; i < window.rank; ++i) {
    window.axis(i) = {.input = input.sizes[i],
                      .output = kUnknownDim,
                      .kernel = kernel[i],
                      .stride = EntryOr(stride, i, 1),
                      .dilation = EntryOr(dilate, i, 1),
                      .pad = EntryOr(pad, i, 0)};
  }
}

int64_t Slack(const Window& window, int axis) {
  const WindowAxis& along = window.axis(axis);
  const int64_t padded = along.input + (2 * along.pad);
  Require(along.extent() <= padded, "the kernel spans ", along.extent(), " along image axis ", axis,
          ", where data has size ", along.input, ", or ", padded, " with its padding");
  return padded - along.extent();
}

}  // namespace mxnet
