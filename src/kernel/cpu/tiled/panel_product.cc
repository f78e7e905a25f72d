#include "kernel/cpu/tiled/panel_product.h"

#include <array>
#include <utility>

#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/panel_product.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// The sums, a row of the panel and one element of the left matrix must all fit in registers.
constexpr int kPanelVectors = kRegisters / 8;

// Where a call has got to.
struct Cursor {
  const float* left;
  const float* panel;
  float* result;
  int64_t row;
  uintptr_t prefetch;
  uintptr_t prefetch_step;
};

template <int kRows, int kVectors, class Access>
HWY_INLINE void Finish(const PanelProduct& product, const Cursor& at,
                       const Vector (&sums)[kRows][kVectors], int vector, Access access) {
  const int64_t column = int64_t{vector} * kLanes;
  const Finisher finisher(product.epilogue, column, access);
  const int64_t stride = product.result_stride;
  const bool accumulates = product.accumulates;
  float* const result = at.result;
  int64_t offset = (at.row * stride) + column;
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row, offset += stride) {
    Vector sum = sums[row][vector];
    if (accumulates) sum = hn::Add(sum, access.Load(result + offset));
    finisher.Store(sum, result, offset);
  }
}

template <int kRows, int kVectors>
void MultiplyTile(const PanelProduct& product, Cursor& at) {
  Vector sums[kRows][kVectors];
  const float* rows[kRows];
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    const int64_t row = at.row + i;
    rows[i] = at.left + (product.row_offsets != nullptr ? product.row_offsets[row]
                                                        : row * product.row_stride);
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) sums[i][j] = Splat(0);
  }

  if (product.is_result_cold) {
    const float* const residual = product.epilogue.residual;
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const int64_t offset = (at.row + i) * product.result_stride;
#pragma GCC unroll 4
      for (int column = 0; column < kVectors * kLanes; column += 16) {
        __builtin_prefetch(at.result + offset + column, 1);
        if (residual != nullptr) __builtin_prefetch(residual + offset + column);
      }
    }
  }

  const float* panel = at.panel;
  const int64_t depth_stride = product.depth_stride;
  const uintptr_t prefetch_step = at.prefetch_step;
  uintptr_t prefetch = at.prefetch;
  size_t tap = 0;
  do {
    int64_t offset = product.taps.empty() ? 0 : product.taps[tap];
    const float* const end = panel + (product.depth * kVectors * kLanes);
    do {
      Prefetch(prefetch);
      prefetch += prefetch_step;
      Vector right[kVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) right[j] = Whole().Load(panel + (j * kLanes));
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const Vector left = Splat(rows[i][offset]);
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
      }
      offset += depth_stride;
      panel += kVectors * kLanes;
    } while (panel != end);
  } while (++tap < product.taps.size());
  at.prefetch = prefetch;

#pragma GCC unroll 4
  for (int j = 0; j < kVectors - 1; ++j) Finish(product, at, sums, j, Whole());
  if (const size_t last = product.width % kLanes; last != 0) {
    Finish(product, at, sums, kVectors - 1, Part{last});
  } else {
    Finish(product, at, sums, kVectors - 1, Whole());
  }
}

using TileKernel = void (*)(const PanelProduct&, Cursor&);

template <size_t... kIndex>
constexpr auto MakeKernels(std::index_sequence<kIndex...> /*indices*/) {
  return std::array<TileKernel, sizeof...(kIndex)>{
      MultiplyTile<(kIndex % kTileRows) + 1, (kIndex / kTileRows) + 1>...};
}

void MultiplyPanel(const PanelProduct& product) {
  static constexpr auto kKernels =
      MakeKernels(std::make_index_sequence<kTileRows * kPanelVectors>());
  const TileKernel* const kernels = &kKernels[(DivideUp(product.width, kLanes) - 1) * kTileRows];
  // Even tiles, because a last one of few rows would wait on the latency of its sums.
  const int64_t tiles = DivideUp(product.rows, kTileRows);
  const int64_t short_rows = product.rows / tiles;
  const int64_t long_tiles = product.rows % tiles;

  Cursor at = {.prefetch = reinterpret_cast<uintptr_t>(product.panel)};
  if (!product.upcoming.empty()) {
    constexpr int64_t kCacheLine = 64;
    const int64_t steps =
        product.batch * tiles * product.depth * std::max<int64_t>(std::ssize(product.taps), 1);
    at.prefetch = reinterpret_cast<uintptr_t>(product.upcoming.data());
    at.prefetch_step = std::min(kCacheLine, DivideUp(product.upcoming.size_bytes(), steps));
  }
  for (int64_t i = 0; i < product.batch; ++i) {
    at.left = product.left + (i * product.left_step);
    at.panel = product.panel + (i * product.panel_step);
    at.result = product.result + (i * product.result_step);
    at.row = 0;
    for (int64_t tile = 0; tile < tiles; ++tile) {
      const int64_t rows = short_rows + (tile < long_tiles ? 1 : 0);
      kernels[rows - 1](product, at);
      at.row += rows;
    }
  }
}

std::pair<int64_t, int64_t> PanelShape() { return {kLanes, kLanes * kPanelVectors}; }

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

Panels::Panels(int64_t num_columns) : columns(num_columns) {
  std::tie(lanes, full_width) = MXWEAVE_BEST_VERSION(PanelShape)();
}

void Multiply(const PanelProduct& product) { MXWEAVE_BEST_VERSION(MultiplyPanel)(product); }

}  // namespace mxnet::cpu
#endif
