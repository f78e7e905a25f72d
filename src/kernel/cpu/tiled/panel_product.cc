#include "kernel/cpu/tiled/panel_product.h"

#include <array>
#include <tuple>
#include <utility>

#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/panel_product.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// So many steps along the depth share one turn of the loop and one prefetch, where they can. That
// counts most on a core that shares its decoder with another thread. Without fused multiply-adds
// there are too few registers for it.
constexpr int kUnrolledSteps = HWY_NATIVE_FMA ? 4 : 1;
constexpr int64_t kCacheLine = 64;

// The least that will finish a tile. In a shallow product, this is a good part of the work.
enum class Ending : uint8_t { kStore, kScaleAndClamp, kAny };

Ending EndingOf(const PanelProduct& product) {
  const Epilogue& epilogue = product.epilogue;
  if (product.accumulates || epilogue.residual != nullptr || product.width % kLanes != 0) {
    return Ending::kAny;
  }
  const bool is_identity = epilogue.scale == nullptr && epilogue.shift == nullptr &&
                           epilogue.low == Epilogue().low && epilogue.high == Epilogue().high;
  return is_identity ? Ending::kStore : Ending::kScaleAndClamp;
}

// Where a call has got to.
struct Cursor {
  const float* left;
  const float* panel;
  float* result;
  int64_t row;
  uintptr_t prefetch;
  uintptr_t prefetch_step;
  int64_t unrolled_depth;
  Ending ending;
};

template <Ending kEnding, int kRows, int kVectors, class Access>
HWY_INLINE void FinishVector(const PanelProduct& product, const Cursor& at,
                             const Vector (&sums)[kRows][kVectors], int vector, Access access) {
  const int64_t column = int64_t{vector} * kLanes;
  Epilogue epilogue = product.epilogue;
  if (kEnding != Ending::kAny) epilogue.residual = nullptr;  // For the compiler to know.
  const Finisher finisher(epilogue, column, access);
  const int64_t stride = product.result_stride;
  const bool accumulates = kEnding == Ending::kAny && product.accumulates;
  float* const result = at.result;
  int64_t offset = (at.row * stride) + column;
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row, offset += stride) {
    Vector sum = sums[row][vector];
    if (accumulates) sum = hn::Add(sum, access.Load(result + offset));
    if constexpr (kEnding == Ending::kStore) {
      access.Store(sum, result + offset);
    } else {
      finisher.Store(sum, result, offset);
    }
  }
}

template <Ending kEnding, int kRows, int kVectors>
HWY_INLINE void Finish(const PanelProduct& product, const Cursor& at,
                       const Vector (&sums)[kRows][kVectors]) {
#pragma GCC unroll 4
  for (int j = 0; j < kVectors - 1; ++j) FinishVector<kEnding>(product, at, sums, j, Whole());
  if (const size_t last = product.width % kLanes; kEnding == Ending::kAny && last != 0) {
    FinishVector<kEnding>(product, at, sums, kVectors - 1, Part{last});
  } else {
    FinishVector<kEnding>(product, at, sums, kVectors - 1, Whole());
  }
}

template <int kRows, int kVectors>
HWY_INLINE void FetchTile(const float* first, int64_t stride) {
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i, first += stride) {
#pragma GCC unroll 4
    for (int column = 0; column < kVectors * kLanes; column += 16) {
      __builtin_prefetch(first + column);
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void MultiplyTile(const PanelProduct& product, Cursor& at) {
  constexpr int64_t kWidth = kVectors * kLanes;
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
    const int64_t stride = product.result_stride;
    FetchTile<kRows, kVectors>(at.result + (at.row * stride), stride);
    if (const float* const residual = product.epilogue.residual; residual != nullptr) {
      FetchTile<kRows, kVectors>(residual + (at.row * stride), stride);
    }
  }

  const auto add = [&](const float* panel_row, int64_t offset) HWY_ATTR {
    Vector right[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) right[j] = Whole().Load(panel_row + (j * kLanes));
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const Vector left = Splat(rows[i][offset]);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) AddProduct(left, right[j], sums[i][j]);
    }
  };
  const float* panel = at.panel;
  const int64_t depth_stride = product.depth_stride;
  const uintptr_t prefetch_step = at.prefetch_step;
  uintptr_t prefetch = at.prefetch;
  size_t tap = 0;
  do {
    int64_t offset = product.taps.empty() ? 0 : product.taps[tap];
    const float* const unrolled_end = panel + (at.unrolled_depth * kWidth);
    const float* const end = panel + (product.depth * kWidth);
    while (kUnrolledSteps > 1 && panel != unrolled_end) {
      Prefetch(prefetch);
      prefetch += kUnrolledSteps * prefetch_step;
#pragma GCC unroll 4
      for (int k = 0; k < kUnrolledSteps; ++k) add(panel + (k * kWidth), offset + k);
      panel += kUnrolledSteps * kWidth;
      offset += kUnrolledSteps;
    }
    for (; panel != end; panel += kWidth, offset += depth_stride) {
      Prefetch(prefetch);
      prefetch += prefetch_step;
      add(panel, offset);
    }
  } while (++tap < product.taps.size());
  at.prefetch = prefetch;

  switch (at.ending) {
    case Ending::kStore:
      return Finish<Ending::kStore>(product, at, sums);
    case Ending::kScaleAndClamp:
      return Finish<Ending::kScaleAndClamp>(product, at, sums);
    case Ending::kAny:
      return Finish<Ending::kAny>(product, at, sums);
  }
}

template <int kRows, int kVectors>
HWY_FLATTEN void MultiplyTiles(const PanelProduct& product, Cursor& at, int64_t tiles) {
  for (; tiles > 0; --tiles, at.row += kRows) MultiplyTile<kRows, kVectors>(product, at);
}

using TileKernel = void (*)(const PanelProduct&, Cursor&, int64_t);

template <size_t... kIndex>
constexpr auto MakeKernels(std::index_sequence<kIndex...> /*indices*/) {
  return std::array<TileKernel, sizeof...(kIndex)>{
      MultiplyTiles<(kIndex % kTileRows) + 1, (kIndex / kTileRows) + 1>...};
}

void MultiplyPanel(const PanelProduct& product) {
  static constexpr auto kKernels =
      MakeKernels(std::make_index_sequence<kTileRows * kPanelVectors>());
  const TileKernel* const kernels = &kKernels[(DivideUp(product.width, kLanes) - 1) * kTileRows];
  // Even tiles, because a last one of few rows would wait on the latency of its sums.
  const int64_t tiles = DivideUp(product.rows, kTileRows);
  const int64_t short_rows = product.rows / tiles;
  const int64_t long_tiles = product.rows % tiles;

  Cursor at = {.prefetch = reinterpret_cast<uintptr_t>(product.panel), .ending = EndingOf(product)};
  if (!product.upcoming.empty()) {
    const int64_t steps =
        product.batch * tiles * product.depth * std::max<int64_t>(std::ssize(product.taps), 1);
    at.prefetch = reinterpret_cast<uintptr_t>(product.upcoming.data());
    at.prefetch_step = std::min(kCacheLine, DivideUp(product.upcoming.size_bytes(), steps));
  }
  if (product.depth_stride == 1 && kUnrolledSteps * at.prefetch_step <= kCacheLine) {
    at.unrolled_depth = product.depth - (product.depth % kUnrolledSteps);
  }
  for (int64_t i = 0; i < product.batch; ++i) {
    at.left = product.left + (i * product.left_step);
    at.panel = product.panel + (i * product.panel_step);
    at.result = product.result + (i * product.result_step);
    at.row = 0;
    if (long_tiles > 0) kernels[short_rows](product, at, long_tiles);
    kernels[short_rows - 1](product, at, tiles - long_tiles);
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
