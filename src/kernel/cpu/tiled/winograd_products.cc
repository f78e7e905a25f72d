#include "kernel/cpu/tiled/winograd_products.h"

#include <utility>

#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/winograd_products.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

constexpr int kPerPrefetch = 4 / kPanelVectors;  // Channels, whose filters make 4 vectors.
constexpr int kUnroll = 4;
// Their filters stay in the level 1 cache, and a short sum gathers less rounding error.
constexpr int64_t kChannelsAtOnce = 128;

// Of one plane, and some of the channels.
struct Operands {
  const float* inputs;
  const float* filters;
  float* sums;
  int64_t depth;
  bool accumulates;
};

struct Prefetcher {
  HWY_INLINE void Next() {
    Prefetch(address);
    address += step;
  }

  uintptr_t address;
  uintptr_t step;
};

template <int kRows, int kVectors>
HWY_INLINE void MultiplyTiles(const PlaneProducts& products, const Operands& plane,
                              const uint8_t* tiles, Prefetcher& prefetcher) {
  Vector sums[kRows][kVectors];
  const float* rows[kRows];
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    rows[i] = plane.inputs + (tiles[i] * products.inputs.stride);
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      sums[i][j] = Splat(0);
      if (kLanes >= 16 && plane.accumulates) {
        __builtin_prefetch(plane.sums + (tiles[i] * SumsPerTile(kPanelVectors * kLanes)) +
                           (j * kLanes));
      }
    }
  }
  const float* filters = plane.filters;
  const auto add = [&](int64_t channel) HWY_ATTR {
    Vector right[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j, filters += kLanes) right[j] = Whole().Load(filters);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const Vector left = Splat(rows[i][channel]);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) AddProduct(left, right[j], sums[i][j]);
    }
  };
  const int64_t depth = plane.depth;
  int64_t channel = 0;
  for (; channel + kUnroll <= depth; channel += kUnroll) {
#pragma GCC unroll 4
    for (int i = 0; i < kUnroll; ++i) {
      if (i % kPerPrefetch == 0) prefetcher.Next();
      add(channel + i);
    }
  }
#pragma GCC unroll 1
  for (; channel < depth; ++channel) add(channel);
  const bool accumulates = plane.accumulates;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    float* to = plane.sums + (tiles[i] * SumsPerTile(kPanelVectors * kLanes));
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j, to += kLanes) {
      Whole().Store(accumulates ? sums[i][j] + Whole().Load(to) : sums[i][j], to);
    }
  }
}

template <int kVectors>
HWY_INLINE void MultiplyPlane(const PlaneProducts& products, const Operands& plane,
                              std::span<const uint8_t> tiles, Prefetcher& prefetcher) {
  for (; std::ssize(tiles) >= kTileRows + 4; tiles = tiles.subspan(kTileRows)) {
    MultiplyTiles<kTileRows, kVectors>(products, plane, tiles.data(), prefetcher);
  }
  while (!tiles.empty()) {
    // A last group of few rows would wait on the latency of its sums.
    const int64_t rows = std::ssize(tiles) <= kTileRows ? std::ssize(tiles) : 4;
    [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) HWY_ATTR {
      ((rows == kIndex + 1
            ? MultiplyTiles<kIndex + 1, kVectors>(products, plane, tiles.data(), prefetcher)
            : void()),
       ...);
    }(std::make_integer_sequence<int, kTileRows>());
    tiles = tiles.subspan(rows);
  }
}

template <int kVectors>
HWY_FLATTEN void MultiplyRowOfPlanes(const PlaneProducts& products) {
  const int64_t side = products.tiles.side();
  Prefetcher prefetcher = {reinterpret_cast<uintptr_t>(products.filters), 0};
  if (!products.upcoming.empty()) {
    constexpr int64_t kCacheLine = 64;
    int64_t groups = 0;
    for (int64_t column = 0; column < side; ++column) {
      groups += DivideUp(std::ssize(products.tiles(products.row, column)), kTileRows);
    }
    const int64_t steps = std::max<int64_t>(products.depth / kPerPrefetch * groups, 1);
    prefetcher.address = reinterpret_cast<uintptr_t>(products.upcoming.data());
    prefetcher.step = std::min(kCacheLine, DivideUp(products.upcoming.size_bytes(), steps));
  }
  for (int64_t column = 0; column < side; ++column) {
    const int64_t index = (products.row * side) + column;
    for (int64_t first = 0; first < products.depth; first += kChannelsAtOnce) {
      const Operands plane = {
          products.inputs.data + (index * products.inputs.step) + first,
          products.filters + (column * products.filter_step) + (first * kVectors * kLanes),
          products.sums + (index * kPanelVectors * kLanes),
          std::min(kChannelsAtOnce, products.depth - first), products.accumulates || first > 0};
      MultiplyPlane<kVectors>(products, plane, products.tiles(products.row, column), prefetcher);
    }
  }
}

void MultiplyPlanes(const PlaneProducts& products) {
  static constexpr auto kKernels = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{MultiplyRowOfPlanes<kIndex + 1>...};
  }(std::make_integer_sequence<int, kPanelVectors>());
  kKernels[(products.width / kLanes) - 1](products);
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

TilesByPlane::TilesByPlane(const TileGrid& grid, const TileBlock& block) : side_(grid.side()) {
  TileCursor at(grid, block.first_tile);
  for (int64_t tile = 0; tile < block.tiles; ++tile, at.Advance()) {
    const std::array<bool, 3> rows = {at.top >= 0, true, at.top + grid.tile <= grid.y.output};
    const std::array<bool, 3> columns = {at.left >= 0, true, at.left + grid.tile <= grid.x.output};
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) {
        List& list = lists_[row][column];
        if (rows[row] && columns[column]) list.tiles[list.count++] = static_cast<uint8_t>(tile);
      }
    }
  }
}

void Multiply(const PlaneProducts& products) { MXWEAVE_BEST_VERSION(MultiplyPlanes)(products); }

}  // namespace mxnet::cpu
#endif
