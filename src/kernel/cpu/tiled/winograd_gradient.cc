#include <atomic>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/winograd.h"
#include "kernel/cpu/tiled/winograd_blocks.h"

namespace mxnet::cpu {
namespace {

using namespace winograd;  // NOLINT(google-build-using-namespace)

// The planes of a block's inputs and gradients, and of a piece of the result, share a 1 MiB cache.
constexpr int64_t kBlockTiles = 36;
constexpr int64_t kPieceChannels = 24;

// Planes, and the memory behind them.
class Workspace {
 public:
  Workspace(const TileGrid& grid, int64_t rows, int64_t max_stride, Scratch scratch)
      : rows_(rows), buffer_(scratch.Take<float>(grid.planes() * Planes(rows, max_stride).step)) {}

  Planes WithStride(int64_t stride) const {
    Planes planes(rows_, stride);
    planes.data = buffer_.data<float>();
    return planes;
  }

 private:
  int64_t rows_;
  storage::Buffer buffer_;
};

// One thread's part of the work.
struct Share {
  int64_t first_block;
  int64_t last_block;
  int64_t first_panel;
  int64_t last_panel;
};

// In each plane, the gradient is the transposed inputs times the output gradients: a sum over
// tiles.
class WeightGradient {
 public:
  WeightGradient(const Winograd& method, const Convolution& convolution, Scratch scratch)
      : layout_(convolution),
        grid_(convolution, method.tile),
        panels_(convolution.filters),
        // To share the tiles, each thread needs a whole gradient of its own.
        shares_panels_(grid_.count < 2 * panels_.columns && panels_.count() >= AvailableThreads()),
        blocks_(grid_.count, kBlockTiles, shares_panels_ ? 1 : AvailableThreads()),
        scratch_(scratch) {}

  bool Run(const float* data, const float* grad, float* weight_grad) const {
    const int64_t count = shares_panels_ ? panels_.count() : blocks_.count;
    const int64_t parts = std::min<int64_t>(count, AvailableThreads());
    const int64_t copies = shares_panels_ ? 1 : parts;
    const storage::Buffer sums = scratch_.Take<float>(copies * PackedSize(layout_));
    const int64_t work = grid_.count * grid_.planes() * layout_.channels * panels_.columns / 16;
    std::atomic<bool> is_finite = true;
    ParallelFor(parts, 1 + (work / parts), [&](int64_t first_part, int64_t last_part) {
      for (int64_t part = first_part; part < last_part; ++part) {
        const int64_t begin = count * part / parts;
        const int64_t end = count * (part + 1) / parts;
        const Share share = shares_panels_ ? Share{0, blocks_.count, begin, end}
                                           : Share{begin, end, 0, panels_.count()};
        float* const sum = sums.data<float>() + (part % copies * PackedSize(layout_));
        if (!RunShare(share, data, grad, sum)) is_finite = false;
      }
    });
    if (is_finite) {
      UnpackFilters(layout_, RowOrder::kByChannel, sums.data<float>(), copies, weight_grad);
    }
    return is_finite;
  }

 private:
  bool RunShare(const Share& share, const float* data, const float* grad, float* sum) const {
    const FlushDenormals flush;
    const int64_t channels = layout_.channels;
    // The product walks down the columns, so the rows must not share cache sets either.
    const int64_t stride = RoundUp(channels, 32) + 16;
    const storage::Buffer zeros = Zeros(std::max(channels, panels_.full_width), scratch_);
    const Workspace input_room(grid_, blocks_.largest(), stride, scratch_);
    const Workspace grad_room(grid_, blocks_.largest(), panels_.stride(0), scratch_);
    const Workspace piece_room(grid_, kPieceChannels, panels_.stride(0), scratch_);
    const Planes inputs = input_room.WithStride(stride);
    bool is_finite = true;
    for (int64_t index = share.first_block; index < share.last_block && is_finite; ++index) {
      const TileBlock block = blocks_.Of(index, channels);
      TransformInputs(grid_, block, data, zeros.data<float>(), inputs);
      for (int64_t panel = share.first_panel; panel < share.last_panel; ++panel) {
        const Planes grads = grad_room.WithStride(panels_.stride(panel));
        const Planes piece = piece_room.WithStride(grads.stride);
        TransformOutputGradients(grid_, PanelOf(block, panels_, panel), grad, zeros.data<float>(),
                                 grads);
        for (int64_t first = 0; first < channels; first += kPieceChannels) {
          const int64_t rows = std::min(kPieceChannels, channels - first);
          float* const to =
              sum + (((panels_.first(panel) * channels) + (first * grads.stride)) * 9);
          std::span<const float> upcoming = {to, to + (rows * 9 * grads.stride)};
          if (panel + 1 == share.last_panel && first <= kPieceChannels) {
            const TileBlock next = blocks_.Of(index + 1, 0);
            upcoming = first == 0 ? LinesOf(grid_, next, grad, panels_.columns, false)
                                  : LinesOf(grid_, next, data, channels, true);
          }
          Multiply({.left = inputs.data + first,
                    .rows = rows,
                    .row_stride = 1,
                    .depth = block.tiles,
                    .depth_stride = inputs.stride,
                    .panel = grads.data,
                    .width = grads.stride,
                    .result = piece.data,
                    .result_stride = piece.stride,
                    .batch = grid_.planes(),
                    .left_step = inputs.step,
                    .panel_step = grads.step,
                    .result_step = piece.step,
                    .upcoming = upcoming});
          is_finite &=
              TransformFilterGradients(grid_.tile, piece, rows, index > share.first_block, to);
        }
      }
    }
    return is_finite;
  }

  FilterLayout layout_;
  TileGrid grid_;
  Panels panels_;
  bool shares_panels_;
  Blocks blocks_;
  Scratch scratch_;
};

}  // namespace

bool ConvolutionWeightGradient(const Winograd& method, const Convolution& convolution,
                               const float* data, const float* grad, float* weight_grad,
                               Scratch scratch) {
  return WeightGradient(method, convolution, scratch).Run(data, grad, weight_grad);
}

}  // namespace mxnet::cpu
