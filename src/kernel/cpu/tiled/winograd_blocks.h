// How the forward pass and the weight gradient cut their tiles into blocks that fit in the cache.
#pragma once

#include <algorithm>
#include <span>

#include "kernel/cpu/tiled/winograd_transforms.h"
#include "storage/scratch.h"

namespace mxnet::cpu::winograd {

inline storage::Buffer Zeros(int64_t count, Scratch scratch) {
  storage::Buffer zeros = scratch.Take<float>(count);
  std::fill_n(zeros.data<float>(), count, 0.0F);
  return zeros;
}

// Blocks of nearly equal size.
struct Blocks {
  Blocks(int64_t num_tiles, int64_t most, int64_t multiple)
      : tiles(num_tiles),
        unit(num_tiles >= 4 * most ? kTileRows : 1),
        count(std::min(RoundUp(DivideUp(tiles, most), multiple), DivideUp(tiles, unit))) {}

  int64_t first(int64_t block) const {
    return std::min(DivideUp(tiles, unit) * block / count * unit, tiles);
  }
  int64_t largest() const { return DivideUp(DivideUp(tiles, unit), count) * unit; }
  TileBlock Of(int64_t block, int64_t channels) const {
    return {first(block), first(block + 1) - first(block), 0, channels, channels};
  }

  int64_t tiles;
  int64_t unit;
  int64_t count;
};

inline TileBlock PanelOf(TileBlock block, const Panels& panels, int64_t panel) {
  return {block.first_tile, block.tiles, panels.first(panel), panels.width(panel), panels.columns};
}

// What to fetch for a block, among the inputs or the outputs. Its tiles reach into lines that the
// blocks before it have fetched, and so this is an equal share of the lines further on.
inline std::span<const float> LinesOf(const TileGrid& grid, const TileBlock& block,
                                      const float* images, int64_t channels, bool is_input) {
  if (images == nullptr || block.tiles <= 0) return {};
  const int64_t height = is_input ? grid.y.input : grid.y.output;
  const int64_t line_size = (is_input ? grid.x.input : grid.x.output) * channels;
  const int64_t lead = is_input ? grid.across * 3 / 2 : grid.across;
  const auto line = [&](int64_t tile) {
    const int64_t index = std::min(tile + lead, grid.count) * height / (grid.down * grid.across);
    return images + (index * line_size);
  };
  return {line(block.first_tile), line(block.first_tile + block.tiles)};
}

}  // namespace mxnet::cpu::winograd
