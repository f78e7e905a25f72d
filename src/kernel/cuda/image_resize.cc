// What OpenCV does for the CPU's _image_resize, _cvimresize and _cvcopyMakeBorder.
#include "kernel/cuda/device/image_resize.cuh"

#include <cmath>

#include "kernel/cuda/axis_taps.h"
#include "kernel/cuda/image_weights.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/words.h"
#include "kernel/image/tensors.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using image::Border;
using image::Interpolation;

// With the shape (images, height, width, channels).
Tensor AsBatch(const Tensor& images) {
  const Shape& shape = images.shape;
  return shape.rank() == 4 ? images : images.Reshaped({1, shape[0], shape[1], shape[2]});
}

uint64_t FillPattern(double value, DType dtype) {
  if (IsFloat(dtype)) return PatternOf(Scalar::Real(value), dtype);
  // OpenCV rounds to an int32 first, which gives its lowest value for any that does not fit.
  const double whole = std::abs(std::rint(value)) <= INT32_MAX ? std::rint(value) : INT32_MIN;
  return PatternOf(Scalar::Integer(dtype == DType::kUint8  ? math::Saturated<uint8_t>(whole)
                                   : dtype == DType::kInt8 ? math::Saturated<int8_t>(whole)
                                                           : static_cast<int32_t>(whole)),
                   dtype);
}

void Pick(const Tensor& input, const std::vector<int64_t>& rows,
          const std::vector<int64_t>& columns, const image::Fill& fill, const Tensor& output) {
  const storage::Buffer of_rows = Uploaded(rows);
  const storage::Buffer of_columns = Uploaded(columns);
  PickPixels pick = {input.address,
                     output.address,
                     input.shape[1],
                     input.shape[2],
                     FastSizeOf(output.shape[1]),
                     FastSizeOf(output.shape[2]),
                     FastSizeOf(output.shape[3]),
                     of_rows.data<int64_t>(),
                     of_columns.data<int64_t>()};
  std::ranges::transform(fill, pick.fill,
                         [&](double value) { return FillPattern(value, output.dtype); });
  ForEach(output.size(), pick, WordName(ElementSize(output.dtype)));
}

std::vector<int64_t> BorderedPixels(int64_t from, int64_t to, int64_t before, Border border) {
  const auto source_of = [&](int64_t place) -> int64_t {
    if (place >= 0 && place < from) return place;
    if (border == Border::kConstant) return -1;
    if (border == Border::kReplicate || from == 1) return place < 0 ? 0 : from - 1;
    const int64_t period =
        border == Border::kWrap ? from : 2 * (border == Border::kReflect ? from : from - 1);
    place = ((place % period) + period) % period;
    return place < from ? place : period - place - (border == Border::kReflect ? 1 : 0);
  };
  std::vector<int64_t> pixels(to);
  for (int64_t i = 0; i < to; ++i) pixels[i] = source_of(i - before);
  return pixels;
}

void AddBorder(const Tensor& input, const Tensor& output, int top, int left, Border border,
               const image::Fill& fill) {
  Pick(AsBatch(input), BorderedPixels(input.shape[0], output.shape[0], top, border),
       BorderedPixels(input.shape[1], output.shape[1], left, border), fill, AsBatch(output));
}

// A pass along the rows, and then one along the columns.
struct Passes {
  cpu::AxisMatrix across;
  cpu::AxisMatrix down;
  DType sums;
  ResizeRounding rounding = {};  // Of the second.
};

// Signed integers are resized as float64.
DType RealsFor(DType dtype) {
  return dtype == DType::kUint8 || dtype == DType::kFloat32 ? DType::kFloat32 : DType::kFloat64;
}

Passes AverageBlocks(const ResizedAxis& x, const ResizedAxis& y, int64_t channels, DType dtype) {
  const int64_t width = x.from / x.to;
  const int64_t height = y.from / y.to;
  const bool is_bytes = dtype == DType::kUint8;
  const bool halves_round_up = width == 2 && height == 2 && channels != 2;
  return {BlockWeights(x),
          BlockWeights(y),
          is_bytes ? DType::kInt32 : RealsFor(dtype),
          {.sum_shift = halves_round_up ? 2 : 0, .scale = 1 / static_cast<float>(width * height)}};
}

// The usual build of OpenCV for x86-64 leaves these to Intel's IPP, which does not round places in
// the image to float32.
bool IsLeftToIpp(Interpolation interpolation, int64_t shorter_side, int64_t channels, DType dtype) {
  if (!IsFloat(dtype) || channels == 2) return false;
  if (interpolation == Interpolation::kLinear) return shorter_side >= 2;
  return interpolation == Interpolation::kCubic && dtype == DType::kFloat32 && shorter_side >= 4;
}

// Bytes are interpolated in fixed point.
Passes Interpolate(const ResizedAxis& x, const ResizedAxis& y, int64_t channels,
                   Interpolation interpolation, DType dtype) {
  const bool is_precise = interpolation == Interpolation::kExactLinear ||
                          IsLeftToIpp(interpolation, std::min(x.from, y.from), channels, dtype);
  Passes passes = {InterpolationWeights(x, interpolation, is_precise),
                   InterpolationWeights(y, interpolation, is_precise), RealsFor(dtype)};
  if (dtype != DType::kUint8) return passes;
  const int bits = interpolation == Interpolation::kExactLinear ? 8 : 11;
  for (cpu::AxisMatrix* matrix : {&passes.across, &passes.down}) {
    for (auto& tap : matrix->taps) tap.weight = std::rint(std::ldexp(tap.weight, bits));
  }
  passes.sums = DType::kInt32;
  const bool has_short_terms =
      interpolation == Interpolation::kLinear || interpolation == Interpolation::kArea;
  passes.rounding = has_short_terms
                        ? ResizeRounding{.input_shift = 4, .term_shift = 16, .sum_shift = 2}
                        : ResizeRounding{.sum_shift = 2 * bits};
  return passes;
}

Passes PassesFor(const ResizedAxis& x, const ResizedAxis& y, int64_t channels,
                 Interpolation interpolation, DType dtype) {
  if (interpolation == Interpolation::kExactLinear && dtype != DType::kUint8) {
    interpolation = Interpolation::kLinear;
  }
  const bool halves = x.from == 2 * x.to && y.from == 2 * y.to;
  const bool shrinks = x.from >= x.to && y.from >= y.to;
  if (interpolation == Interpolation::kLinear && halves)
    return AverageBlocks(x, y, channels, dtype);
  if (interpolation != Interpolation::kArea || !shrinks)
    return Interpolate(x, y, channels, interpolation, dtype);
  if (x.step() == std::floor(x.step()) && y.step() == std::floor(y.step())) {
    return AverageBlocks(x, y, channels, dtype);
  }
  return {CoverageWeights(x), CoverageWeights(y), RealsFor(dtype)};
}

void ResizeAlong(int axis, const Tensor& input, const cpu::AxisMatrix& matrix, DType sums,
                 const ResizeRounding& rounding, const Tensor& output) {
  const UploadedTaps taps(matrix, sums);
  ForEach(output.size(),
          ResizeAlongAxis{input.address, output.address, input.shape[axis],
                          FastSizeOf(output.shape[axis]),
                          FastSizeOf(output.shape.Size(axis + 1, 4)), taps.view(), rounding},
          input.dtype, sums, output.dtype);
}

void Resize(const Tensor& source, const Tensor& target, Interpolation interpolation) {
  const Tensor input = AsBatch(source);
  const Tensor output = AsBatch(target);
  const Shape& shape = output.shape;
  if (input.shape == shape) {
    gpu::Copy(input.address, output.address, output.bytes());
    return;
  }
  const ResizedAxis x = {input.shape[2], shape[2], /*is_horizontal=*/true};
  const ResizedAxis y = {input.shape[1], shape[1], /*is_horizontal=*/false};
  if (interpolation == Interpolation::kNearest) {
    Pick(input, NearestPixels(y), NearestPixels(x), {}, output);
    return;
  }
  const Passes passes = PassesFor(x, y, shape[3], interpolation, output.dtype);
  const Shape halfway = {shape[0], y.from, x.to, shape[3]};
  const storage::Buffer memory = Workspace(halfway.size() * ElementSize(passes.sums));
  const Tensor rows = {memory.data(), halfway, passes.sums};
  ResizeAlong(2, input, passes.across, passes.sums, {}, rows);
  ResizeAlong(1, rows, passes.down, passes.sums, passes.rounding, output);
}

const Counterpart kResize(image::ResizeTensor, Resize);
const Counterpart kAddBorder(image::AddBorderToTensor, AddBorder);

}  // namespace
}  // namespace mxnet::cuda
