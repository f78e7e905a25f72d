// The products of Winograd's forward pass, which are many and short. They run on the calling
// thread.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernel/cpu/tiled/winograd_transforms.h"

namespace mxnet::cpu {

// Which tiles of a block need each plane. Along an axis, the first plane serves only a tile's first
// output and the last plane only its last, so a tile that overhangs the image does without them.
class TilesByPlane {
 public:
  static constexpr int64_t kMaxTiles = 64;

  TilesByPlane(const TileGrid& grid, const TileBlock& block);

  std::span<const uint8_t> operator()(int64_t row, int64_t column) const {
    const List& list = lists_[KindOf(row)][KindOf(column)];
    return {list.tiles.data(), list.count};
  }
  int64_t side() const { return side_; }

 private:
  struct List {
    std::array<uint8_t, kMaxTiles> tiles;
    size_t count = 0;
  };

  // First, inner or last.
  int KindOf(int64_t plane) const { return (plane > 0 ? 1 : 0) + (plane == side_ - 1 ? 1 : 0); }

  int64_t side_;
  std::array<std::array<List, 3>, 3> lists_;
};

// sums = inputs * filters, in each plane of one row of the square. The filters are one
// panel. The sums of a tile that does not need a plane are left as they are.
struct PlaneProducts {
  const TilesByPlane& tiles;
  int64_t row = 0;
  Planes inputs;
  int64_t depth = 0;
  int64_t width;                   // A multiple of the lanes.
  const float* filters = nullptr;  // Of this row alone.
  int64_t filter_step = 0;
  float* sums;
  bool accumulates = false;
  // What later calls will read. It is fetched bit by bit, while the arithmetic goes on.
  std::span<const float> upcoming = {};
};

void Multiply(const PlaneProducts& products);

}  // namespace mxnet::cpu
