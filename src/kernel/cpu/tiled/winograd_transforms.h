// The transforms of Winograd's F(m x m, r x r) (Lavin and Gray, CVPR 2016). A tile of m x m outputs
// comes from a square of (m + r - 1)^2 products, one in each plane. Its side is 6, or 4 for
// F(2 x 2, 3 x 3). All of these run on the calling thread.
#pragma once

#include <cstdint>

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/cpu/tiled/panel_product.h"
#include "kernel/window.h"

namespace mxnet::cpu {

// A batch of channels-last images, cut into tiles that are numbered row by row.
struct TileGrid {
  TileGrid(const Convolution& convolution, int64_t tile_size)
      : y(convolution.axes[1]),
        x(convolution.axes[2]),
        tile(tile_size),
        down(DivideUp(y.output, tile)),
        across(DivideUp(x.output, tile)),
        top((down * tile) - y.output >= 2 ? -1 : 0),
        left((across * tile) - x.output >= 2 ? -1 : 0),
        count(convolution.batch * down * across) {}

  int64_t side() const { return tile + y.kernel - 1; }
  int64_t planes() const { return side() * side(); }
  bool overhangs() const { return y.output % tile != 0 || x.output % tile != 0; }

  WindowAxis y;
  WindowAxis x;
  int64_t tile;
  int64_t down;
  int64_t across;
  // Where the first tile starts among the outputs. To overhang at both ends spares more products
  // than to overhang at one: see TilesByPlane.
  int64_t top;
  int64_t left;
  int64_t count;
};

// Walks over the tiles, and tells where each starts among the outputs.
struct TileCursor {
  TileCursor(const TileGrid& tile_grid, int64_t index)
      : grid(tile_grid),
        image(index / grid.across / grid.down),
        top(grid.top + (index / grid.across % grid.down * grid.tile)),
        left(grid.left + (index % grid.across * grid.tile)) {}

  void Advance() {
    left += grid.tile;
    if (left < grid.x.output) return;
    left = grid.left;
    top += grid.tile;
    if (top < grid.y.output) return;
    top = grid.top;
    ++image;
  }

  const TileGrid& grid;
  int64_t image;
  int64_t top;
  int64_t left;
};

// Matrices of one shape, one for each product. Their rows are padded to whole vectors.
struct Planes {
  Planes(int64_t rows, int64_t row_stride);

  float* data = nullptr;
  int64_t stride;
  int64_t step;             // From one plane to the next.
  int64_t vector_step = 0;  // For TransformInputs, if a row's vectors are not side by side.
};

// The sums of the products lie tile by tile, with room for a full panel in each plane, so that the
// output transform finds them at fixed offsets. The padding spreads the tiles over the cache sets.
constexpr int64_t SumsPerTile(int64_t full_width) { return (36 * full_width) + 16; }

// Some tiles, as the rows of the planes, and some channels, as their columns.
struct TileBlock {
  int64_t first_tile;
  int64_t tiles;
  int64_t first_channel;
  int64_t width;
  int64_t channels;  // Of the images.
};

// `zeros` has a row of them, which stands for the pixels beyond the images.
void TransformInputs(const TileGrid& grid, const TileBlock& block, const float* images,
                     const float* zeros, const Planes& planes);
// Returns false if a sum is not finite. The transforms spread such a value over its whole tile.
bool TransformOutputs(const TileGrid& grid, const TileBlock& block, const float* sums,
                      const Epilogue& epilogue, float* images);
// Makes one row of the square. `packed` has a row of a panel for each tap of each of `channels`,
// and the planes have one for each channel.
void TransformFilters(const TileGrid& grid, int64_t row, const float* packed, int64_t channels,
                      const Planes& planes);

// For a few tiles of F(4 x 4, 3 x 3), the products without any transformed filters in memory: each
// is made in a register as it is needed. It needs 32 registers.
struct FewTiles {
  static constexpr int64_t kGroup = 4;

  // For each group of tiles, vector of channels, plane and tile, one vector.
  const float* inputs;
  int64_t groups;
  int64_t channels;
  const float* filters;  // One panel in RowOrder::kByChannelInVectors.
  float* sums;           // With room for whole groups.
};

bool HasRegistersForFewTiles();
void Multiply(const FewTiles& product);

// For 3 x 3 filters, the transposes of TransformOutputs and TransformFilters. The second adds to
// `packed` if it `accumulates`, and returns false if a sum is not finite.
void TransformOutputGradients(const TileGrid& grid, const TileBlock& block, const float* images,
                              const float* zeros, const Planes& planes);
bool TransformFilterGradients(int64_t tile, const Planes& planes, int64_t channels,
                              bool accumulates, float* packed);

}  // namespace mxnet::cpu
