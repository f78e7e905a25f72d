#include "kernel/cpu/pixels.h"

#include <vector>

#include "kernel/cpu/region.h"
#include "kernel/cuda/device/pixels.cuh"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

// One double, which stays on the device.
storage::Buffer ContrastShiftOf(const Tensor& image, double factor) {
  const int64_t pixels = image.shape.Size(0, 2);
  Grid grid = GridFor(pixels);
  grid.blocks.x = std::min(grid.blocks.x, kBlockThreads);
  const storage::Buffer memory = Workspace<math::Rgb<double>>(grid.blocks.x);
  auto* sums = memory.data<math::Rgb<double>>();
  storage::Buffer shift = Workspace<double>(1);
  Launch("pixels.cuh", Instance("SumColors", image.dtype), grid,
         ColorSumArgs{image.address, pixels, image.shape[2], sums});
  Launch("pixels.cuh", Instance("FindContrastShift", DType::kFloat64), BlockForEach(1),
         ContrastShiftArgs{sums, grid.blocks.x, pixels, factor, shift.data<double>()});
  return shift;
}

void ChangeColors(const math::ColorChange& change, const Tensor& image) {
  if (!change.scales_values() && image.shape[2] == 1) return;
  const bool is_contrast = change.kind == math::ColorChange::Kind::kContrast;
  const storage::Buffer shift =
      is_contrast ? ContrastShiftOf(image, change.amount) : storage::Buffer();
  ForEach(change.scales_values() ? image.size() : image.shape.Size(0, 2),
          ChangePixelColors{change, image.address, is_contrast ? shift.data<double>() : nullptr},
          image.dtype);
}

FastSize PlaneSizeOf(const Shape& planes) {
  return FastSizeOf(planes.Size(planes.rank() - 2, planes.rank()));
}

void ToUnitPlanes(const Tensor& input, const Tensor& output) {
  ForEach(output.size(),
          SplitIntoUnitPlanes{input.address, output.data<float>(), PlaneSizeOf(output.shape),
                              FastSizeOf(input.shape[input.shape.rank() - 1])},
          input.dtype);
}

void NormalizePlanes(const Tensor& input, std::span<const double> means,
                     std::span<const double> deviations, const Tensor& output) {
  std::vector<double> both;
  for (size_t i = 0; i < std::max(means.size(), deviations.size()); ++i) {
    both.push_back(means[i % means.size()]);
    both.push_back(deviations[i % deviations.size()]);
  }
  const storage::Buffer moments = ElementSize(output.dtype) == sizeof(double)
                                      ? Uploaded(both)
                                      : Uploaded(std::vector<float>(both.begin(), both.end()));
  ForEach(output.size(),
          NormalizeChannels{input.address, output.address, PlaneSizeOf(output.shape),
                            FastSizeOf(std::ssize(both) / 2), moments.data()},
          output.dtype);
}

void FlipImages(const Tensor& input, int axis, const Tensor& output) {
  axis += input.shape.rank();
  const int64_t size = input.shape[axis];
  OnDevice<cpu::CopyRegion>(input, cpu::Region(input.shape).Narrow(axis, size - 1, size, -1),
                            output, cpu::Region(output.shape));
}

const Counterpart kChangeColors(cpu::ChangeColors, ChangeColors);
const Counterpart kToUnitPlanes(cpu::ToUnitPlanes, ToUnitPlanes);
const Counterpart kNormalizePlanes(cpu::NormalizePlanes, NormalizePlanes);
const Counterpart kFlipImages(cpu::FlipImages, FlipImages);

}  // namespace
}  // namespace mxnet::cuda
