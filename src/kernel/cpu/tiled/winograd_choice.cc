#include <algorithm>

#include "base/parallel.h"
#include "kernel/cpu/load_rate.h"
#include "kernel/cpu/tiled/winograd.h"
#include "kernel/cpu/tiled/winograd_phases.h"
#include "kernel/cpu/tiled/winograd_transforms.h"

namespace mxnet::cpu {
namespace {

using Filters = Winograd::Filters;

constexpr int64_t kMaxTilesForCache = 64;

// In vector operations. A transform costs about this many for each vector of each plane.
constexpr double kTransformCost = 10;
// Memory brings a thread one float in the time of this many, and keeps that up for a few threads.
constexpr double kFetchCost = 2;
constexpr double kThreadsThatMemoryFeeds = 3;

// The planes that all the tiles along an axis need together.
int64_t PlanesAlong(const TileGrid& grid, const WindowAxis& axis) {
  const int64_t tiles = DivideUp(axis.output, grid.tile);
  return (tiles * grid.side()) - std::min<int64_t>((tiles * grid.tile) - axis.output, 2);
}

// For a stride of 1.
double CostOf(const Convolution& convolution, const Winograd& method, bool are_kept) {
  const Panels panels(convolution.filters);
  const TileGrid grid(convolution, method.tile);
  const auto vectors = static_cast<double>(DivideUp(panels.columns, panels.lanes));
  const auto channel_vectors = static_cast<double>(DivideUp(convolution.channels, panels.lanes));
  const auto planes = static_cast<double>(grid.planes());
  // This is for one channel and one vector of filters.
  double products = static_cast<double>(convolution.batch) * PlanesAlong(grid, grid.y) *
                    PlanesAlong(grid, grid.x);
  if (method.stores_planes() && grid.count <= kMaxTilesForCache) {
    const double crowding = std::max(AvailableThreads() / kThreadsThatMemoryFeeds, 1.0);
    products = std::max(products, planes * panels.lanes * kFetchCost * crowding);
  }
  if (!method.stores_planes() || !are_kept) products += planes * kTransformCost / 2;
  return (products * convolution.channels * vectors) +
         (planes * grid.count * kTransformCost * (channel_vectors + vectors));
}

// The cheaper place for the transformed filters.
Winograd WithTile(const Convolution& convolution, int64_t tile, bool are_kept) {
  const TileGrid grid(convolution, tile);
  const Winograd stored = {tile, Filters::kStored};
  const Winograd in_cache = {tile, Filters::kInCache};
  // Wider filters grow little when they are transformed.
  if (grid.count > kMaxTilesForCache || grid.y.kernel > 3) return stored;
  if (HasRegistersForFewTiles()) {  // Such a processor outruns its memory by far.
    // Each group of tiles loads and transforms the filters again.
    const int64_t most = (AreLoadsScarce() ? 2 : 4) * FewTiles::kGroup;
    return tile == 4 && grid.count <= most ? Winograd{tile, Filters::kInRegisters} : in_cache;
  }
  return are_kept && CostOf(convolution, stored, true) < CostOf(convolution, in_cache, true)
             ? stored
             : in_cache;
}

}  // namespace

Winograd ChooseWinograd(const Convolution& convolution, bool are_kept) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.dilation == 1 && axis.pad < axis.kernel && axis.stride < axis.kernel;
  };
  if (convolution.rank != 2 || convolution.groups != 1 || !suits(convolution.axes[1]) ||
      !suits(convolution.axes[2])) {
    return {};
  }
  const Convolution unstrided = Unstrided(convolution);
  const int64_t taps = unstrided.axes[1].kernel;
  // Two taps, as from a 3 x 3 filter of stride 2, gain less than skipping zeros does.
  if (taps != unstrided.axes[2].kernel || taps < 3 || taps > 5) return {};
  const auto cost_of = [&](const Winograd& method) { return CostOf(unstrided, method, are_kept); };
  Winograd best = WithTile(unstrided, 7 - taps, are_kept);
  if (taps == 3) {
    best = std::ranges::min(best, WithTile(unstrided, 2, are_kept), {}, cost_of);
  }

  const Panels panels(convolution.filters);
  const double direct = static_cast<double>(convolution.batch * convolution.output_pixels()) *
                        convolution.taps() * convolution.channels *
                        DivideUp(panels.columns, panels.lanes);
  double cost = cost_of(best);
  double required_gain = 1.25;  // The products are shorter, and so less efficient.
  if (IsStrided(convolution)) {
    cost += 2 * kTransformCost * unstrided.batch * unstrided.input_pixels() *
            DivideUp(unstrided.channels, panels.lanes);
    // The copies weigh more where the arithmetic is fast, or the filters are copied every time too.
    if (HasRegistersForFewTiles() || !are_kept) required_gain = 2;
  }
  return cost * required_gain <= direct ? best : Winograd();
}

}  // namespace mxnet::cpu
