#include "kernel/cpu/tiled/packed_matrix.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/panel_product.h"

namespace mxnet::tiled {
namespace {

using cpu::kTileRows;
using cpu::MatrixView;

// A block of the left matrix, a piece of a panel and the next piece share the second-level cache.
constexpr int64_t kBlockRows = 16 * kTileRows;
constexpr int64_t kBlockDepth = 672;
constexpr int64_t kLine = 16;  // The floats in a cache line.
// A vector unit does about this many multiply-adds in the time of one simple operation.
constexpr int64_t kProductsPerOperation = 16;

using Quad [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = float;

Quad LoadQuad(const float* from) { return *reinterpret_cast<const Quad*>(from); }
void StoreQuad(Quad values, float* to) { *reinterpret_cast<Quad*>(to) = values; }

void TransposeSquare(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const auto low = [](Quad a, Quad b) -> Quad { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Quad a, Quad b) -> Quad {
    return __builtin_shufflevector(a, b, 2, 6, 3, 7);
  };
  const Quad a = LoadQuad(from);
  const Quad b = LoadQuad(from + from_stride);
  const Quad c = LoadQuad(from + (2 * from_stride));
  const Quad d = LoadQuad(from + (3 * from_stride));
  StoreQuad(low(low(a, c), low(b, d)), to);
  StoreQuad(high(low(a, c), low(b, d)), to + to_stride);
  StoreQuad(low(high(a, c), high(b, d)), to + (2 * to_stride));
  StoreQuad(high(high(a, c), high(b, d)), to + (3 * to_stride));
}

void CopyColumns(MatrixView<const float> from, float* to, int64_t stride) {
  const int64_t square_rows = from.rows / 4 * 4;
  const int64_t square_columns = from.columns / 4 * 4;
  // A band fills whole cache lines of the copy. Its columns are too short for the processor to
  // fetch ahead by itself.
  for (int64_t band = 0; band < square_columns; band += kLine) {
    const int64_t end = std::min(band + kLine, square_columns);
    for (int64_t row = 0; row < square_rows; row += 4) {
      const int64_t ahead = end + (row % kLine);
      for (int64_t column = ahead; column < std::min(ahead + 4, from.columns); ++column) {
        __builtin_prefetch(from.data + (column * from.stride) + (row / kLine * kLine));
      }
      for (int64_t column = band; column < end; column += 4) {
        TransposeSquare(from.data + (column * from.stride) + row, from.stride,
                        to + (row * stride) + column, stride);
      }
    }
  }
  for (int64_t row = 0; row < from.rows; ++row) {
    for (int64_t column = row < square_rows ? square_columns : 0; column < from.columns; ++column) {
      to[(row * stride) + column] = from.data[(column * from.stride) + row];
    }
  }
}

void CopyRows(MatrixView<const float> from, float* to, int64_t stride) {
  for (int64_t row = 0; row < from.rows; ++row, from.data += from.stride, to += stride) {
    int64_t column = 0;
    for (; column + kLine <= from.columns; column += kLine) {
      std::memcpy(to + column, from.data + column, kLine * sizeof(float));
    }
    std::copy(from.data + column, from.data + from.columns, to + column);
  }
}

// Copies a matrix to rows that lie `stride` apart, and fills the rest of each with zeros.
void CopyPadded(MatrixView<const float> from, float* to, int64_t stride) {
  (from.column_major ? CopyColumns : CopyRows)(from, to, stride);
  for (int64_t row = 0; row < from.rows && from.columns < stride; ++row, to += stride) {
    std::fill(to + from.columns, to + stride, 0.F);
  }
}

// Threads take blocks of rows as they come free, and smaller ones towards the end, so that they
// finish together even if one is held up.
void ShareRows(int64_t rows, int64_t work_per_row, FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t threads = std::min<int64_t>(AvailableThreads(), DivideUp(rows, kTileRows));
  const int64_t least = std::min(kBlockRows / 4, DivideUp(rows, threads));
  std::atomic<int64_t> next = 0;
  ParallelFor(threads, work_per_row * rows / threads, [&](int64_t /*begin*/, int64_t /*end*/) {
    while (true) {
      const int64_t share = std::clamp((rows - next) / (2 * threads), least, kBlockRows);
      const int64_t count = RoundUp(share, kTileRows);
      const int64_t first = next.fetch_add(count);
      if (first >= rows) return;
      body(first, std::min(first + count, rows));
    }
  });
}

MatrixView<const float> ViewOf(const NDArray& array, bool is_transposed) {
  const Shape& shape = array.shape();
  const MatrixView<const float> view = {array.tensor().data<float>(), shape[0], shape[1], shape[1]};
  return is_transposed ? view.Transposed() : view;
}

}  // namespace

PackedMatrix::PackedMatrix(int64_t depth, int64_t columns, Scratch scratch)
    : depth_(depth),
      columns_(columns),
      lanes_(cpu::Panels(columns).lanes),
      vectors_(DivideUp(columns, lanes_)),
      panels_(cpu::Panels(columns).count()),
      scratch_(scratch) {
  // Equal shares for the threads are worth some narrower panels.
  if (const int threads = AvailableThreads(); panels_ > threads) {
    panels_ = std::min(RoundUp(panels_, threads), vectors_);
  }
}

PackedMatrix::PackedMatrix(MatrixView<const float> matrix, Scratch scratch)
    : PackedMatrix(matrix.rows, matrix.columns, scratch) {
  values_ = Pack(matrix);
}

PackedMatrix::PackedMatrix(Weight weight, bool is_transposed, Scratch scratch)
    : PackedMatrix(weight.array.shape()[is_transposed ? 1 : 0],
                   weight.array.shape()[is_transposed ? 0 : 1], scratch) {
  CacheKey layout;
  layout << "packed matrix" << is_transposed << depth_ << columns_ << lanes_ << panels_;
  values_ = PackedWeight(weight, layout, [&] { return Pack(ViewOf(weight.array, is_transposed)); });
}

int64_t PackedMatrix::Width(int64_t panel) const {
  return std::min(First(panel + 1), columns_) - First(panel);
}

PackedCopy PackedMatrix::Pack(MatrixView<const float> matrix) const {
  auto copy =
      std::make_shared<const storage::Buffer>(scratch_.Take<float>(First(panels_) * depth_));
  // A few rows of every panel at a time, so that a row-major matrix is read in order.
  const int64_t rows = matrix.column_major ? depth_ : 8;
  ParallelFor(panels_, depth_ * Stride(0), [&](int64_t begin, int64_t end) {
    for (int64_t row = 0; row < depth_; row += rows) {
      const MatrixView<const float> band = matrix.Rows(row, std::min(row + rows, depth_));
      for (int64_t panel = begin; panel < end; ++panel) {
        const int64_t first = First(panel);
        const int64_t stride = Stride(panel);
        CopyPadded(band.Columns(first, first + Width(panel)),
                   copy->data<float>() + (first * depth_) + (row * stride), stride);
      }
    }
  });
  return copy;
}

void PackedMatrix::MultiplyPart(MatrixView<const float> left, MatrixView<float> result,
                                bool accumulates, Range panels) const {
  const FlushDenormals flush;
  const int64_t block_depth = DivideUp(depth_, DivideUp(depth_, kBlockDepth));
  const int64_t block_rows =
      RoundUp(DivideUp(left.rows, DivideUp(left.rows, kBlockRows)), kTileRows);
  const auto piece = [&](int64_t panel, int64_t k) {
    return std::span<const float>(
        values_->data<float>() + (First(panel) * depth_) + (k * Stride(panel)),
        std::min(block_depth, depth_ - k) * Stride(panel));
  };
  // Down a column-major matrix, each step of the depth would touch another page.
  storage::Buffer room;
  if (left.column_major) room = scratch_.Take<float>(block_rows * block_depth);

  for (int64_t row = 0; row < left.rows; row += block_rows) {
    for (int64_t k = 0; k < depth_; k += block_depth) {
      MatrixView<const float> block = left.Rows(row, std::min(row + block_rows, left.rows))
                                          .Columns(k, std::min(k + block_depth, depth_));
      if (block.column_major) {
        CopyPadded(block, room.data<float>(), block.columns);
        block = {room.data<float>(), block.rows, block.columns, block.columns};
      }
      const int64_t next_k = k + block_depth < depth_ ? k + block_depth : 0;
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        cpu::Multiply({.left = block.data,
                       .rows = block.rows,
                       .row_stride = block.stride,
                       .depth = block.columns,
                       .panel = piece(panel, k).data(),
                       .width = Width(panel),
                       .result = result.data + (row * result.stride) + First(panel),
                       .result_stride = result.stride,
                       .accumulates = accumulates || k > 0,
                       .upcoming = panel + 1 < panels.end ? piece(panel + 1, k)
                                                          : piece(panels.begin, next_k)});
      }
    }
  }
}

void PackedMatrix::Multiply(MatrixView<const float> left, MatrixView<float> result,
                            bool accumulates) const {
  const int threads = AvailableThreads();
  if (left.rows >= threads * kBlockRows || panels_ < threads) {
    const int64_t work = depth_ * First(panels_) / kProductsPerOperation;
    ShareRows(left.rows, work, [&](int64_t begin, int64_t end) {
      MultiplyPart(left.Rows(begin, end), result.Rows(begin, end), accumulates, {0, panels_});
    });
    return;
  }
  // Reading a panel takes as long as multiplying a few rows by it.
  const int64_t work = std::max(left.rows, kTileRows) * depth_ * Stride(0) / kProductsPerOperation;
  ParallelFor(panels_, work, [&](int64_t begin, int64_t end) {
    MultiplyPart(left, result, accumulates, {begin, end});
  });
}

}  // namespace mxnet::tiled
