// How the threads share Winograd's forward pass.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/tiled/winograd.h"
#include "kernel/cpu/tiled/winograd_blocks.h"
#include "kernel/cpu/tiled/winograd_products.h"

namespace mxnet::cpu::winograd {

// Lets a thread that has done its own items go on with those of the thread before it, from their
// end. Cores that are shared with other programs run at very different speeds.
class Claims {
 public:
  explicit Claims(int64_t count) : taken_(count) {}

  template <class Body>
  void ForEach(int64_t begin, int64_t end, const Body& body) {
    const int64_t count = std::ssize(taken_);
    for (int64_t item = begin; item < end && Take(item); ++item) body(item);
    for (int64_t item = begin + count - 1; Take(item % count); --item) body(item % count);
  }

 private:
  bool Take(int64_t item) { return !taken_[item].exchange(true, std::memory_order_relaxed); }

  std::vector<std::atomic<bool>> taken_;
};

// How the work is cut into items, each of which is one block of tiles and one panel of filters.
struct Schedule {
  // The limit on a block's tiles lies between these. Filters are read again for each block, and
  // perhaps transformed again, so all but small ones want large blocks. Against that, the sums of a
  // panel are to stay in the level 2 cache.
  static constexpr int64_t kMinBlockTiles = 24;
  static constexpr int64_t kMaxBlockTiles = 54;
  static constexpr int64_t kSmallFilters = 256 << 10;  // In elements.
  static constexpr int64_t kBlockSums = 1536;          // Tiles times columns.
  static_assert(kMaxBlockTiles + kTileRows <= TilesByPlane::kMaxTiles);

  Schedule(const Winograd& method, const Convolution& convolution)
      : stores_planes(method.stores_planes()),
        channels(convolution.channels),
        grid(convolution, method.tile),
        panels(convolution.filters),
        shares_panels((!stores_planes || 4 * grid.count <= panels.columns) &&
                      panels.count() >= AvailableThreads()),
        are_filters_small(grid.planes() * channels * panels.columns <= kSmallFilters),
        blocks(grid.count, MostTiles(), shares_panels ? 1 : AvailableThreads()),
        group_panels(DivideUp(panels.count(), shares_panels ? AvailableThreads() : 1)) {}

  int64_t MostTiles() const {
    if (!stores_planes) return kMaxBlockTiles;
    if (are_filters_small) return kMinBlockTiles;
    return std::clamp(kBlockSums / panels.full_width, kMinBlockTiles, kMaxBlockTiles);
  }

  // They go by group of panels, then block, then panel. The last group may lack some panels.
  int64_t items() const { return RoundUp(panels.count(), group_panels) * blocks.count; }
  int64_t BlockOf(int64_t item) const { return item / group_panels % blocks.count; }
  int64_t PanelOf(int64_t item) const {
    return (item / group_panels / blocks.count * group_panels) + (item % group_panels);
  }

  bool stores_planes;
  int64_t channels;
  TileGrid grid;
  Panels panels;
  // With few tiles, each thread transforms them all, and takes a group of the panels.
  bool shares_panels;
  bool are_filters_small;
  Blocks blocks;
  int64_t group_panels;
};

}  // namespace mxnet::cpu::winograd
