#include "kernel/cpu/tiled/winograd.h"
#include "kernel/cpu/tiled/winograd_transforms.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kMaxTilesForRegisters = 16;
constexpr int64_t kMaxTilesForCache = 64;

// In vector operations. A transform costs about this many for each vector of each plane.
constexpr double kTransformCost = 10;

double CostOf(const Convolution& convolution, int64_t tile) {
  const Panels panels(convolution.filters);
  const TileGrid grid(convolution, tile);
  const auto vectors = static_cast<double>(DivideUp(panels.columns, panels.lanes));
  const auto channels = static_cast<double>(convolution.channels);
  const auto channel_vectors = static_cast<double>(DivideUp(convolution.channels, panels.lanes));
  const double per_tile = (channels * vectors) + (kTransformCost * (channel_vectors + vectors));
  return grid.planes() * ((grid.count * per_tile) + (kTransformCost / 2 * channels * vectors));
}

}  // namespace

Winograd ChooseWinograd(const Convolution& convolution) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.pad <= 2;
  };
  if (convolution.rank != 2 || convolution.groups != 1 || !suits(convolution.axes[1]) ||
      !suits(convolution.axes[2])) {
    return {};
  }
  const int64_t tile = CostOf(convolution, 2) < CostOf(convolution, 4) ? 2 : 4;
  const Panels panels(convolution.filters);
  const double direct = static_cast<double>(convolution.batch * convolution.output_pixels()) * 9 *
                        convolution.channels * DivideUp(panels.columns, panels.lanes);
  constexpr double kRequiredGain = 1.25;  // The products are shorter, and so less efficient.
  if (CostOf(convolution, tile) * kRequiredGain > direct) return {};
  const int64_t tiles = TileGrid(convolution, tile).count;
  if (tile == 4 && tiles <= kMaxTilesForRegisters && HasRegistersForFewTiles()) {
    return {tile, Winograd::Filters::kInRegisters};
  }
  return {tile,
          tiles > kMaxTilesForCache ? Winograd::Filters::kStored : Winograd::Filters::kInCache};
}

}  // namespace mxnet::cpu
