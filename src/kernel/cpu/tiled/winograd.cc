// A thread takes a block of tiles through the input transform, the products and the output
// transform before it starts the next, so that the planes stay in its cache.
#include "kernel/cpu/tiled/winograd.h"

#include <atomic>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/winograd_transforms.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kBlockTiles = 24;
constexpr int64_t kMaxTilesForPieces = 64;
constexpr int64_t kPieceChannels = 32;
constexpr int64_t kGradientBlockTiles = 64;
constexpr int64_t kGradientChannels = 24;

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

storage::Buffer Zeros(int64_t count, Scratch scratch) {
  storage::Buffer zeros = scratch.Take<float>(count);
  std::fill_n(zeros.data<float>(), count, 0.0F);
  return zeros;
}

// Blocks of nearly equal size.
struct Blocks {
  Blocks(int64_t num_tiles, int64_t most, int64_t multiple)
      : tiles(num_tiles),
        unit(num_tiles >= 4 * most ? kTileRows : 1),
        count(std::min(RoundUp(DivideUp(tiles, most), multiple), DivideUp(tiles, unit))) {}

  int64_t first(int64_t block) const {
    return std::min(DivideUp(tiles, unit) * block / count * unit, tiles);
  }
  int64_t largest() const { return DivideUp(DivideUp(tiles, unit), count) * unit; }
  TileBlock Of(int64_t block, int64_t channels) const {
    return {first(block), first(block + 1) - first(block), 0, channels, channels};
  }

  int64_t tiles;
  int64_t unit;
  int64_t count;
};

TileBlock PanelOf(TileBlock block, const Panels& panels, int64_t panel) {
  return {block.first_tile, block.tiles, panels.first(panel), panels.width(panel), panels.columns};
}

struct Share {
  int64_t first_block;
  int64_t last_block;
  int64_t first_panel;
  int64_t last_panel;
};

class Forward {
 public:
  Forward(const Winograd& method, const Convolution& convolution, Scratch scratch)
      : method_(method),
        channels_(convolution.channels),
        grid_(convolution, method.tile),
        panels_(convolution.filters),
        // With few tiles, each thread transforms them all, and takes its share of the filters.
        shares_panels_(grid_.count <= kMaxTilesForPieces && panels_.count() >= AvailableThreads()),
        blocks_(grid_.count, method.stores_planes ? kBlockTiles : kMaxTilesForPieces,
                shares_panels_ ? 1 : AvailableThreads()),
        scratch_(scratch) {}

  bool Run(const float* data, const float* packed, const Epilogue& epilogue, float* output) const {
    const int64_t count = shares_panels_ ? panels_.count() : blocks_.count;
    const int64_t work = grid_.count * grid_.planes() * channels_ * panels_.columns / 16;
    std::atomic<bool> is_finite = true;
    ParallelFor(count, 1 + (work / count), [&](int64_t begin, int64_t end) {
      const Share share = shares_panels_ ? Share{0, blocks_.count, begin, end}
                                         : Share{begin, end, 0, panels_.count()};
      if (!RunShare(share, data, packed, epilogue, output)) is_finite = false;
    });
    return is_finite;
  }

 private:
  bool RunShare(const Share& share, const float* data, const float* packed,
                const Epilogue& epilogue, float* output) const {
    const FlushDenormals flush;
    const int64_t stride = RoundUp(channels_, panels_.lanes);
    const storage::Buffer zeros = Zeros(channels_, scratch_);
    const Workspace input_room(grid_, blocks_.largest(), stride, scratch_);
    const Workspace sum_room(grid_, blocks_.largest(), panels_.stride(0), scratch_);
    const Workspace piece_room(grid_, method_.stores_planes ? 0 : kPieceChannels, panels_.stride(0),
                               scratch_);
    const Planes inputs = input_room.WithStride(stride);
    for (int64_t index = share.first_block; index < share.last_block; ++index) {
      const TileBlock block = blocks_.Of(index, channels_);
      TransformInputs(grid_, block, data, zeros.data<float>(), inputs);
      for (int64_t panel = share.first_panel; panel < share.last_panel; ++panel) {
        const Planes sums = sum_room.WithStride(panels_.stride(panel));
        const PanelProduct product = {.left = inputs.data,
                                      .rows = block.tiles,
                                      .row_stride = inputs.stride,
                                      .width = sums.stride,
                                      .result = sums.data,
                                      .result_stride = sums.stride,
                                      .batch = grid_.planes(),
                                      .left_step = inputs.step,
                                      .result_step = sums.step};
        if (method_.stores_planes) {
          MultiplyByPlanes(product, packed + (panels_.first(panel) * channels_ * grid_.planes()));
        } else {
          MultiplyInPieces(product, packed + (panels_.first(panel) * channels_ * 9),
                           piece_room.WithStride(sums.stride));
        }
        if (!TransformOutputs(grid_, PanelOf(block, panels_, panel), sums, epilogue, output)) {
          return false;
        }
      }
    }
    return true;
  }

  void MultiplyByPlanes(PanelProduct product, const float* planes) const {
    product.depth = channels_;
    product.panel = planes;
    product.panel_step = channels_ * product.width;
    product.upcoming = {planes + product.panel_step, planes + (product.panel_step * product.batch)};
    Multiply(product);
  }

  void MultiplyInPieces(PanelProduct product, const float* filters, const Planes& piece) const {
    product.panel = piece.data;
    product.panel_step = piece.step;
    for (int64_t left = channels_; left > 0; left -= product.depth) {
      product.depth = std::min(left, kPieceChannels);
      TransformFilters(grid_.tile, filters, product.depth, piece);
      filters += product.depth * 9 * piece.stride;
      product.upcoming = {
          filters, filters + (std::min(left - product.depth, kPieceChannels) * 9 * piece.stride)};
      Multiply(product);
      product.left += product.depth;
      product.accumulates = true;
    }
  }

  const Winograd& method_;
  int64_t channels_;
  TileGrid grid_;
  Panels panels_;
  bool shares_panels_;
  Blocks blocks_;
  Scratch scratch_;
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
        blocks_(grid_.count, kGradientBlockTiles, shares_panels_ ? 1 : AvailableThreads()),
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
    const Workspace piece_room(grid_, kGradientChannels, panels_.stride(0), scratch_);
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
        for (int64_t first = 0; first < channels; first += kGradientChannels) {
          const int64_t rows = std::min(kGradientChannels, channels - first);
          float* const to =
              sum + (((panels_.first(panel) * channels) + (first * grads.stride)) * 9);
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
                    .upcoming = {to, to + (rows * 9 * grads.stride)}});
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

// In vector operations. A transform costs about this many for each vector of each plane.
constexpr double kTransformCost = 10;

double CostOf(const Convolution& convolution, int64_t tile) {
  const Panels panels(convolution.filters);
  const TileGrid grid(convolution, tile);
  const auto vectors = static_cast<double>(panels.padded_columns() / panels.lanes);
  const auto channels = static_cast<double>(convolution.channels);
  const auto channel_vectors = static_cast<double>(DivideUp(convolution.channels, panels.lanes));
  const double per_tile = (channels * vectors) + (kTransformCost * (channel_vectors + vectors));
  return grid.planes() * ((grid.count * per_tile) + (kTransformCost / 2 * channels * vectors));
}

}  // namespace

Winograd ChooseWinograd(const Convolution& convolution) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.pad <= 2;
  };
  if (convolution.rank != 2 || convolution.groups != 1 || !suits(convolution.axes[1]) ||
      !suits(convolution.axes[2])) {
    return {};
  }
  const int64_t tile = CostOf(convolution, 2) < CostOf(convolution, 4) ? 2 : 4;
  const Panels panels(convolution.filters);
  const double direct = static_cast<double>(convolution.batch * convolution.output_pixels()) * 9 *
                        convolution.channels * (panels.padded_columns() / panels.lanes);
  constexpr double kRequiredGain = 1.25;  // The products are shorter, and so less efficient.
  if (CostOf(convolution, tile) * kRequiredGain > direct) return {};
  return {tile, TileGrid(convolution, tile).count > kMaxTilesForPieces};
}

int64_t PackedSize(const Winograd& method, const FilterLayout& layout) {
  const int64_t side = method.stores_planes ? method.tile + 2 : 3;
  return PackedSize(layout) / 9 * side * side;
}

void PackFilters(const Winograd& method, const FilterLayout& layout, const float* weight,
                 float* packed, Scratch scratch) {
  if (!method.stores_planes) {
    PackFilters(layout, RowOrder::kByChannel, weight, packed);
    return;
  }
  const storage::Buffer plain = scratch.Take<float>(PackedSize(layout));
  PackFilters(layout, RowOrder::kByChannel, weight, plain.data<float>());
  const Panels panels(layout.filters);
  const int64_t planes_count = (method.tile + 2) * (method.tile + 2);
  const int64_t work = layout.channels * panels.full_width * planes_count / 4;
  ParallelFor(panels.count(), work, [&](int64_t begin, int64_t end) {
    const FlushDenormals flush;
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t before = panels.first(panel) * layout.channels;
      Planes planes(layout.channels, panels.stride(panel));
      planes.data = packed + (before * planes_count);
      planes.step = layout.channels * planes.stride;
      TransformFilters(method.tile, plain.data<float>() + (before * 9), layout.channels, planes);
    }
  });
}

bool Convolve(const Winograd& method, const Convolution& convolution, const float* data,
              const float* packed, const Epilogue& epilogue, float* output, Scratch scratch) {
  return Forward(method, convolution, scratch).Run(data, packed, epilogue, output);
}

bool ConvolutionWeightGradient(const Winograd& method, const Convolution& convolution,
                               const float* data, const float* grad, float* weight_grad,
                               Scratch scratch) {
  return WeightGradient(method, convolution, scratch).Run(data, grad, weight_grad);
}

}  // namespace mxnet::cpu
