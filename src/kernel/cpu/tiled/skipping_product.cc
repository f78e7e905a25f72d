#include "kernel/cpu/tiled/skipping_product.h"

#include <algorithm>
#include <bit>

#include "kernel/cpu/highway_targets.h"
#include "kernel/cpu/load_rate.h"
#include "kernel/cpu/tiled/panel_product.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/skipping_product.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

constexpr int kPanelWidth = kPanelVectors * kLanes;
constexpr int kGroupVectors = 8;  // Enough sums to hide the latency of each.
constexpr int kGroupPanels = kGroupVectors / kPanelVectors;
constexpr int kGroupWidth = kGroupVectors * kLanes;
// A piece of a group fills at most 16 KiB, and a mask has a bit for each step of its depth.
constexpr int64_t kPieceDepth = std::min(64, 4096 / kGroupWidth);
constexpr int kCacheLine = 16;

// A NaN is not zero.
HWY_INLINE uint64_t NonzeroBits(Vector values) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Floats(), hn::Not(hn::Eq(values, Splat(0))), reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

HWY_INLINE uint64_t NonzeroMask(const float* values, int64_t count) {
  uint64_t mask = 0;
  if (count == kPieceDepth) {
#pragma GCC unroll 16
    for (int k = 0; k < kPieceDepth; k += kLanes)
      mask |= NonzeroBits(Whole().Load(values + k)) << k;
    return mask;
  }
  for (int64_t k = 0; k < count; k += kLanes) {
    mask |= NonzeroBits(Part{static_cast<size_t>(count - k)}.Load(values + k)) << k;
  }
  return mask;
}

// Up to kPieceDepth of the depth, for one group of panels and all the rows.
struct Piece {
  const float* left;
  int64_t depth;
  const float* panels;
  int64_t panel_step;
  const float* upcoming;  // The panels of the next piece.
  int64_t column;
  uint64_t* masks;  // For each row.
  float* sums;      // Likewise, of the pieces so far.
  bool is_first;
  bool is_last;
};

template <int kCount>
HWY_INLINE void FetchSoon(const float* values) {
#pragma GCC unroll 8
  for (int i = 0; i < kCount; i += kCacheLine) __builtin_prefetch(values + i);
}

HWY_INLINE void SumRow(const float* left, uint64_t mask, const float* const (&panels)[kGroupPanels],
                       Vector (&sums)[kGroupVectors]) {
#pragma GCC unroll 8
  for (Vector& sum : sums) sum = Splat(0);
  for (; mask != 0; mask &= mask - 1) {
    const uint64_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
    const Vector value = Splat(left[k]);
#pragma GCC unroll 8
    for (int j = 0; j < kGroupVectors; ++j) {
      const float* const right = panels[j / kPanelVectors] + (k * kPanelWidth);
      sums[j] = hn::MulAdd(value, Whole().Load(right + (j % kPanelVectors * kLanes)), sums[j]);
    }
  }
}

HWY_NOINLINE void MultiplyPiece(const SkippingProduct& product, const Piece& piece) {
  constexpr int64_t kRowsAhead = 2;
  constexpr int64_t kPanelSize = kPieceDepth * kPanelWidth;
  const int64_t rows = std::ssize(product.row_offsets);
  const float* panels[kGroupPanels];
#pragma GCC unroll 4
  for (int i = 0; i < kGroupPanels; ++i) panels[i] = piece.panels + (i * piece.panel_step);
  const int64_t fetch_step = RoundUp(DivideUp(kPanelSize, rows), kCacheLine);
  const Epilogue epilogue = product.epilogue.From(piece.column, piece.column);
  float* const result = product.result + piece.column;
  // A lone row reads only the weights that it needs.
  int64_t fetched = rows == 1 ? kPanelSize : 0;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t ahead = std::min(row + kRowsAhead, rows - 1);
    FetchSoon<kPieceDepth>(piece.left + product.row_offsets[ahead]);
    for (const int64_t end = std::min(fetched + fetch_step, kPanelSize); fetched < end;
         fetched += kCacheLine) {
#pragma GCC unroll 4
      for (int i = 0; i < kGroupPanels; ++i) {
        Prefetch(reinterpret_cast<uintptr_t>(piece.upcoming + (i * piece.panel_step) + fetched));
      }
    }
    if (piece.is_last) {
      const int64_t offset = ahead * product.result_stride;
      FetchSoon<kGroupWidth>(result + offset);
      if (epilogue.residual != nullptr) FetchSoon<kGroupWidth>(epilogue.residual + offset);
    }

    Vector sums[kGroupVectors];
    SumRow(piece.left + product.row_offsets[row], piece.masks[row], panels, sums);
    float* const stored = piece.sums + (row * kGroupWidth);
    if (!piece.is_first) {
#pragma GCC unroll 8
      for (int j = 0; j < kGroupVectors; ++j) sums[j] += Whole().Load(stored + (j * kLanes));
    }
    if (piece.is_last) {
      const int64_t offset = row * product.result_stride;
#pragma GCC unroll 8
      for (int j = 0; j < kGroupVectors; ++j) {
        Finisher(epilogue, j * kLanes, Whole()).Store(sums[j], result, offset + (j * kLanes));
      }
    } else {
#pragma GCC unroll 8
      for (int j = 0; j < kGroupVectors; ++j) Whole().Store(sums[j], stored + (j * kLanes));
    }
  }
}

// A row at a time, which reads the left matrix in order. The masks of each piece lie together.
void FindNonzeros(const SkippingProduct& product, uint64_t* masks) {
  for (const int64_t offset : product.row_offsets) {
    uint64_t* mask = masks++;
    for (const int64_t tap : product.taps) {
      for (int64_t k = 0; k < product.depth; k += kPieceDepth) {
        *mask =
            NonzeroMask(product.left + offset + tap + k, std::min(kPieceDepth, product.depth - k));
        mask += product.row_offsets.size();
      }
    }
  }
}

void MultiplyGroups(const SkippingProduct& product, Scratch scratch) {
  const int64_t rows = std::ssize(product.row_offsets);
  const int64_t pieces = std::ssize(product.taps) * DivideUp(product.depth, kPieceDepth);
  const storage::Buffer masks = scratch.Take<uint64_t>(pieces * rows);
  const storage::Buffer sums = scratch.Take<float>(rows * kGroupWidth);
  FindNonzeros(product, masks.data<uint64_t>());
  Piece piece = {.panel_step = product.panel_rows * kPanelWidth,
                 .upcoming = product.panels,
                 .sums = sums.data<float>()};
  for (int64_t group = 0; group < product.groups; ++group) {
    piece.column = group * kGroupWidth;
    int64_t index = 0;
    for (const int64_t tap : product.taps) {
      for (int64_t k = 0; k < product.depth; k += kPieceDepth) {
        piece.left = product.left + tap + k;
        piece.depth = std::min(kPieceDepth, product.depth - k);
        piece.masks = masks.data<uint64_t>() + (index * rows);
        piece.is_first = index == 0;
        piece.is_last = ++index == pieces;
        piece.panels = piece.upcoming;
        piece.upcoming += piece.depth * kPanelWidth;
        if (piece.is_last)
          piece.upcoming = product.panels + ((group + 1) * kGroupPanels * piece.panel_step);
        MultiplyPiece(product, piece);
      }
    }
  }
}

int64_t GroupPanels() { return kGroupPanels; }

// The share of nonzeros below which skipping wins. Shorter pieces have more overhead.
double MaxShare(int64_t rows) {
  // With few rows, the plain product loads as much.
  if (rows >= kTileRows && AreLoadsScarce()) return 0.35;
  return kPieceDepth == 64 ? 0.67 : 0.55;
}

bool HasManyZeros(std::span<const float> values, int64_t rows) {
  constexpr int64_t kSamples = 32;
  const int64_t pieces = DivideUp(std::ssize(values), kPieceDepth);
  // An odd step visits all the channels in turn, if their number is a power of two.
  const int64_t step = (pieces / kSamples) | 1;
  int64_t seen = 0;
  int64_t nonzero = 0;
  for (int64_t at = 0; at < std::ssize(values); at += step * kPieceDepth) {
    const int64_t count = std::min(kPieceDepth, std::ssize(values) - at);
    nonzero += std::popcount(NonzeroMask(&values[at], count));
    seen += count;
  }
  return static_cast<double>(nonzero) < MaxShare(rows) * static_cast<double>(seen);
}

bool AllFinite(std::span<const float> values) {
  auto is_finite = hn::IsFinite(Splat(0));
  size_t at = 0;
  for (; at + kLanes <= values.size(); at += kLanes) {
    is_finite = hn::And(is_finite, hn::IsFinite(Whole().Load(&values[at])));
  }
  const Vector rest = Part{values.size() - at}.Load(values.data() + at);
  return hn::AllTrue(Floats(), hn::And(is_finite, hn::IsFinite(rest)));
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

int64_t PanelsPerGroup() { return MXWEAVE_BEST_VERSION(GroupPanels)(); }

bool HasManyZeros(std::span<const float> values, int64_t rows) {
  return MXWEAVE_BEST_VERSION(HasManyZeros)(values, rows);
}

bool IsFinite(Weight weight, Scratch scratch) {
  const size_t count = weight.array.shape().size();
  CacheKey key;
  key << "is finite" << count;
  const PackedCopy is_finite = PackedWeight(weight, key, [&] {
    storage::Buffer flag = scratch.Take<bool>(1);
    *flag.data<bool>() =
        MXWEAVE_BEST_VERSION(AllFinite)({weight.array.tensor().data<float>(), count});
    return std::make_shared<const storage::Buffer>(std::move(flag));
  });
  return *is_finite->data<bool>();
}

bool ShouldSkipZeros(const Convolution& convolution, const float* data, Weight weight,
                     Scratch scratch) {
  constexpr int64_t kMinChannels = 32;
  const size_t size = convolution.batch * convolution.input_pixels() * convolution.channels;
  return convolution.channels >= kMinChannels &&
         convolution.filters >= PanelsPerGroup() * Panels(1).full_width &&
         HasManyZeros({data, size}, convolution.batch * convolution.output_pixels()) &&
         IsFinite(weight, scratch);
}

void Multiply(const SkippingProduct& product, Scratch scratch) {
  MXWEAVE_BEST_VERSION(MultiplyGroups)(product, scratch);
}

}  // namespace mxnet::cpu
#endif
