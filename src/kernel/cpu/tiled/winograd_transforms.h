// The transforms of Winograd's F(m x m, 3 x 3) (Lavin and Gray, CVPR 2016). A tile of m x m outputs
// comes from (m + 2)^2 products, one in each plane. All of these run on the calling thread.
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
        count(convolution.batch * down * across) {}

  int64_t planes() const { return (tile + 2) * (tile + 2); }

  WindowAxis y;
  WindowAxis x;
  int64_t tile;  // 2 or 4.
  int64_t down;
  int64_t across;
  int64_t count;
};

// Matrices of one shape, one for each product. Their rows are padded to whole vectors.
struct Planes {
  Planes(int64_t rows, int64_t row_stride);

  float* data = nullptr;
  int64_t stride;
  int64_t step;             // From one plane to the next.
  int64_t vector_step = 0;  // For TransformInputs, if a row's vectors are not side by side.
};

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
bool TransformOutputs(const TileGrid& grid, const TileBlock& block, const Planes& planes,
                      const Epilogue& epilogue, float* images);
// `packed` has 9 rows of a panel for each of `channels`, and the planes have one.
void TransformFilters(int64_t tile, const float* packed, int64_t channels, const Planes& planes);

// For a few tiles of size 4, the products without any transformed filters in memory: each is made
// in a register as it is needed. It needs 32 registers.
struct FewTiles {
  static constexpr int64_t kGroup = 4;

  // For each group of tiles, vector of channels, plane and tile, one vector.
  const float* inputs;
  int64_t groups;
  int64_t channels;
  const float* filters;  // One panel in RowOrder::kByChannelInVectors.
  float* sums;           // For each group, plane and tile, one vector.
};

bool HasRegistersForFewTiles();
void Multiply(const FewTiles& product);

// The transposes of TransformOutputs and TransformFilters. The second adds to `packed` if it
// `accumulates`, and returns false if a sum is not finite.
void TransformOutputGradients(const TileGrid& grid, const TileBlock& block, const float* images,
                              const float* zeros, const Planes& planes);
bool TransformFilterGradients(int64_t tile, const Planes& planes, int64_t channels,
                              bool accumulates, float* packed);

}  // namespace mxnet::cpu
