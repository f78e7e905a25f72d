#include "kernel/cpu/tiled/product.h"

#include <algorithm>
#include <array>

#include "base/balanced_for.h"
#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/cache_size.h"
#include "kernel/cpu/highway_targets.h"
#include "kernel/cpu/tiled/panel_product.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/product.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// Columns past `width` are zeros, and rows past `depth` are not stored.
template <class Access>
HWY_INLINE void PackSquare(const float* from, int64_t from_stride, int64_t width, int64_t depth,
                           Access access, float* to, int64_t to_stride) {
  Square square;
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    square[i] = i < width ? access.Load(from + (i * from_stride)) : Splat(0);
  }
  Transpose(square);
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    if (i < depth) Whole().Store(square[i], to + (i * to_stride));
  }
}

void PackPanel(const StridedMatrices& part, int64_t depth, int64_t width, float* panel) {
  const int64_t stride = RoundUp(width, kLanes);
  const int64_t row_stride = part.row_stride;
  const int64_t column_stride = part.column_stride;
  if (row_stride == 1 && column_stride != 1) {
    for (int64_t j = 0; j < width; j += kLanes) {
      const float* const from = part.data + (j * column_stride);
      int64_t k = 0;
      for (; k + kLanes <= depth; k += kLanes) {
        PackSquare(from + k, column_stride, width - j, kLanes, Whole(), panel + (k * stride) + j,
                   stride);
      }
      if (k == depth) continue;
      PackSquare(from + k, column_stride, width - j, depth - k,
                 Part{static_cast<size_t>(depth - k)}, panel + (k * stride) + j, stride);
    }
    return;
  }
  for (int64_t k = 0; k < depth; ++k, panel += stride) {
    const float* const from = part.data + (k * row_stride);
    int64_t j = 0;
    for (; column_stride == 1 && j + kLanes <= width; j += kLanes) {
      Whole().Store(Whole().Load(from + j), panel + j);
    }
    for (; j < stride; ++j) panel[j] = j < width ? from[j * column_stride] : 0;
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {
namespace {

constexpr int64_t kMaxRows = 22 * kTileRows;
constexpr int64_t kMaxPieceDepth = 1024;
constexpr int64_t kMaxPanelWidth = 64;
// From so many panels on, it pays to copy a left matrix whose rows are not contiguous.
constexpr int64_t kPanelsWorthCopying = 4;

// So much of the left matrix stays in half of the level 2 cache while the panels go by.
int64_t RowsInCache(int64_t depth) {
  const int64_t rows = Level2CacheBytes() / 2 / (depth * int64_t{sizeof(float)});
  return std::clamp(RoundUp(rows, kTileRows), 8 * kTileRows, kMaxRows);
}

void Pack(const StridedProduct& product, int64_t matrix, int64_t first_row, int64_t depth,
          int64_t column, int64_t width, float* panel) {
  StridedMatrices part = product.right;
  part.data = part.matrix(matrix) + (first_row * part.row_stride) + (column * part.column_stride);
  MXWEAVE_BEST_VERSION(PackPanel)(part, depth, width, panel);
}

// The result is cut into blocks: a chunk of the rows of one matrix, by one panel. The depth is cut
// into pieces.
class Multiplication {
 public:
  explicit Multiplication(const StridedProduct& product)
      : product_(product),
        panels_(product.columns),
        piece_(RoundUp(DivideUp(product.depth, DivideUp(product.depth, kMaxPieceDepth)),
                       panels_.lanes)),
        chunks_(DivideUp(product.rows, RowsInCache(piece_))) {
    // A few blocks do not share out evenly.
    const int threads = AvailableThreads();
    if (Blocks() < int64_t{8} * threads && Blocks() % threads != 0) {
      chunks_ = std::min(RoundUp(chunks_, threads), DivideUp(product.rows, kTileRows));
    }
    factors_.fill(product.factor);
  }

  void Run(Scratch scratch) const {
    const int64_t work = (product_.rows / chunks_ + kTileRows) * product_.depth * panels_.width(0);
    BalancedFor(Blocks(), 1 + (work / 16), [&](int64_t begin, int64_t end) {
      const FlushDenormals flush;
      storage::Buffer room;
      if (product_.packed == nullptr) room = scratch.Take<float>(piece_ * panels_.full_width);
      while (begin < end) {
        const int64_t first_panel = begin % panels_.count();
        const int64_t count = std::min(panels_.count() - first_panel, end - begin);
        RunChunk(begin / panels_.count(), first_panel, first_panel + count, room.data<float>(),
                 scratch);
        begin += count;
      }
    });
  }

 private:
  int64_t Blocks() const { return product_.batch * chunks_ * panels_.count(); }

  std::span<const float> PackedPiece(int64_t panel, int64_t k) const {
    const int64_t stride = panels_.stride(panel);
    return {product_.packed + (panels_.first(panel) * product_.depth) + (k * stride),
            static_cast<size_t>(std::min(piece_, product_.depth - k) * stride)};
  }

  void RunChunk(int64_t index, int64_t first_panel, int64_t last_panel, float* room,
                Scratch scratch) const {
    const int64_t matrix = index / chunks_;
    const int64_t row = product_.rows * (index % chunks_) / chunks_;
    const StridedMatrices& left = product_.left;
    PanelProduct call = {.rows = (product_.rows * (index % chunks_ + 1) / chunks_) - row,
                         .panel = room,
                         .result_stride = product_.result.row_stride,
                         .is_result_cold = true};
    const bool copies = left.column_stride != 1 && last_panel - first_panel >= kPanelsWorthCopying;
    storage::Buffer copy;
    if (copies) copy = scratch.Take<float>(call.rows * piece_);
    for (int64_t k = 0; k < product_.depth; k += piece_) {
      call.depth = std::min(piece_, product_.depth - k);
      StridedMatrices part = {
          left.matrix(matrix) + (row * left.row_stride) + (k * left.column_stride), left.row_stride,
          left.column_stride};
      if (copies) {
        MXWEAVE_BEST_VERSION(PackPanel)(part, call.rows, call.depth, copy.data<float>());
        part = {copy.data<float>(), RoundUp(call.depth, panels_.lanes)};
      }
      call.left = part.data;
      call.row_stride = part.row_stride;
      call.depth_stride = part.column_stride;
      call.accumulates = k > 0;
      for (int64_t panel = first_panel; panel < last_panel; ++panel) {
        const int64_t column = panels_.first(panel);
        const int64_t offset = (row * call.result_stride) + column;
        call.width = panels_.width(panel);
        call.result = product_.result.matrix(matrix) + offset;
        if (product_.packed == nullptr) {
          Pack(product_, matrix, k, call.depth, column, call.width, room);
        } else {
          call.panel = PackedPiece(panel, k).data();
          call.upcoming = panel + 1 < last_panel ? PackedPiece(panel + 1, k)
                                                 : PackedPiece(first_panel, k + call.depth);
        }
        if (k + call.depth == product_.depth) {
          call.epilogue = product_.epilogue.From(column, offset);
          call.epilogue.scale = factors_.data();
        }
        Multiply(call);
      }
    }
    const int64_t column = panels_.first(first_panel);
    Activate(product_.result.matrix(matrix) + (row * call.result_stride) + column, call.rows,
             std::min(panels_.first(last_panel), panels_.columns) - column);
  }

  // Along whole rows, since a panel's are too short to keep the vector units busy.
  void Activate(float* values, int64_t rows, int64_t width) const {
    if (product_.activation == nullptr) return;
    for (; rows > 0; --rows, values += product_.result.row_stride) {
      const void* const input = values;
      product_.activation(&input, values, width);
    }
  }

  const StridedProduct& product_;
  Panels panels_;
  int64_t piece_;
  int64_t chunks_;
  std::array<float, kMaxPanelWidth> factors_{};
};

}  // namespace

void PackRight(const StridedProduct& product, float* packed) {
  const Panels panels(product.columns);
  ParallelFor(panels.count(), product.depth * panels.full_width, [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t column = panels.first(panel);
      Pack(product, 0, 0, product.depth, column, panels.width(panel),
           packed + (column * product.depth));
    }
  });
}

void MultiplyStrided(const StridedProduct& product, Scratch scratch) {
  // Otherwise each chunk of rows packs the panels that it needs.
  if (product.packed != nullptr || product.batch > 1 || product.rows <= 2 * kMaxRows) {
    Multiplication(product).Run(scratch);
    return;
  }
  const storage::Buffer room =
      scratch.Take<float>(product.depth * Panels(product.columns).padded_columns());
  PackRight(product, room.data<float>());
  StridedProduct packed = product;
  packed.packed = room.data<float>();
  Multiplication(packed).Run(scratch);
}

}  // namespace mxnet::cpu
#endif
