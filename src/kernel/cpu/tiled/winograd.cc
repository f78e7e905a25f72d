// A thread takes a block of tiles through the input transform, the products and the output
// transform before it starts the next, so that the planes stay in its cache.
#include "kernel/cpu/tiled/winograd.h"

#include <atomic>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/winograd_blocks.h"

namespace mxnet::cpu {
namespace {

using namespace winograd;  // NOLINT(google-build-using-namespace)

// The most tiles in a block, whose planes share a 1 MiB cache. Filters that are transformed piece
// by piece are transformed again for each block, and so want larger ones.
constexpr int64_t kBlockTiles = 24;
constexpr int64_t kPieceTiles = 54;
constexpr int64_t kPieceChannels = 32;

class Forward {
 public:
  Forward(const Winograd& method, const Convolution& convolution, Scratch scratch)
      : method_(method),
        channels_(convolution.channels),
        grid_(convolution, method.tile),
        panels_(convolution.filters),
        // With few tiles, each thread transforms them all, and takes its share of the filters.
        shares_panels_(!method.stores_planes() && panels_.count() >= AvailableThreads()),
        blocks_(grid_.count, method.stores_planes() ? kBlockTiles : kPieceTiles,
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
    // The inputs of each piece of the channels lie together, to be read in one sweep.
    const int64_t piece_width = method_.stores_planes() ? channels_ : kPieceChannels;
    const int64_t pieces = DivideUp(channels_, piece_width);
    Planes inputs(blocks_.largest(), RoundUp(piece_width, panels_.lanes));
    const int64_t piece_size = grid_.planes() * inputs.step;
    const storage::Buffer input_room = scratch_.Take<float>(pieces * piece_size);
    const storage::Buffer zeros = Zeros(channels_, scratch_);
    const Workspace sum_room(grid_, blocks_.largest(), panels_.stride(0), scratch_);
    const Workspace filter_room(grid_, method_.stores_planes() ? 0 : piece_width, panels_.stride(0),
                                scratch_);
    for (int64_t index = share.first_block; index < share.last_block; ++index) {
      TileBlock block = blocks_.Of(index, channels_);
      for (int64_t piece = 0; piece < pieces; ++piece) {
        block.first_channel = piece * piece_width;
        block.width = std::min(piece_width, channels_ - block.first_channel);
        inputs.data = input_room.data<float>() + (piece * piece_size);
        TransformInputs(grid_, block, data, zeros.data<float>(), inputs);
      }
      for (int64_t panel = share.first_panel; panel < share.last_panel; ++panel) {
        const Planes sums = sum_room.WithStride(panels_.stride(panel));
        const PanelProduct product = {.left = input_room.data<float>(),
                                      .rows = block.tiles,
                                      .row_stride = inputs.stride,
                                      .width = sums.stride,
                                      .result = sums.data,
                                      .result_stride = sums.stride,
                                      .batch = grid_.planes(),
                                      .left_step = inputs.step,
                                      .result_step = sums.step};
        const int64_t before = panels_.first(panel) * channels_;
        if (!method_.stores_planes()) {
          MultiplyInPieces(product, packed + (before * 9), filter_room.WithStride(sums.stride));
        } else if (panel == share.first_panel) {
          MultiplyByPlanes(product, packed + (before * grid_.planes()),
                           {LinesOf(grid_, block, epilogue.residual, panels_.columns, false),
                            LinesOf(grid_, block, output, panels_.columns, false),
                            LinesOf(grid_, blocks_.Of(index + 1, 0), data, channels_, true)});
        } else {
          MultiplyByPlanes(product, packed + (before * grid_.planes()), {{}});
        }
        if (!TransformOutputs(grid_, PanelOf(block, panels_, panel), sums, epilogue, output)) {
          return false;
        }
      }
    }
    return true;
  }

  // Meanwhile fetches each of `upcoming` in turn, or for an empty one the filters that come next.
  void MultiplyByPlanes(PanelProduct product, const float* planes,
                        std::initializer_list<std::span<const float>> upcoming) const {
    product.depth = channels_;
    product.panel = planes;
    product.panel_step = channels_ * product.width;
    int64_t left = product.batch;
    auto parts = std::ssize(upcoming);
    for (const std::span<const float> images : upcoming) {
      product.batch = left / parts--;
      const float* const end = product.panel + (product.batch * product.panel_step);
      product.upcoming =
          images.empty() ? std::span(product.panel + product.panel_step, end) : images;
      Multiply(product);
      left -= product.batch;
      product.panel = end;
      product.left += product.batch * product.left_step;
      product.result += product.batch * product.result_step;
    }
  }

  void MultiplyInPieces(PanelProduct product, const float* filters, const Planes& piece) const {
    product.panel = piece.data;
    product.panel_step = piece.step;
    for (int64_t left = channels_; left > 0; left -= product.depth) {
      if (product.accumulates) product.left += product.batch * product.left_step;
      product.depth = std::min(left, kPieceChannels);
      TransformFilters(grid_.tile, filters, product.depth, piece);
      filters += product.depth * 9 * piece.stride;
      const int64_t next = std::min(left - product.depth, kPieceChannels);
      product.upcoming = {filters, filters + (next * 9 * piece.stride)};
      Multiply(product);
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

// Each thread transforms all the tiles, and takes its share of the filters.
bool ConvolveFewTiles(const Convolution& convolution, const float* data, const float* packed,
                      const Epilogue& epilogue, float* output, Scratch scratch) {
  const TileGrid grid(convolution, 4);
  const int64_t channels = convolution.channels;
  Panels panels(convolution.filters);
  panels.full_width = panels.lanes;
  const int64_t groups = DivideUp(grid.count, FewTiles::kGroup);
  const int64_t group_size = grid.planes() * FewTiles::kGroup;
  const auto block_of = [&](int64_t group) {
    const int64_t first = group * FewTiles::kGroup;
    return TileBlock{first, std::min(FewTiles::kGroup, grid.count - first), 0, channels, channels};
  };
  const auto planes_at = [&](const storage::Buffer& buffer, int64_t offset) {
    Planes planes(FewTiles::kGroup, panels.lanes);
    planes.data = buffer.data<float>() + offset;
    planes.step = FewTiles::kGroup * panels.lanes;
    planes.vector_step = group_size * panels.lanes;
    return planes;
  };
  std::atomic<bool> is_finite = true;
  ParallelFor(panels.count(), groups * group_size * channels, [&](int64_t begin, int64_t end) {
    const FlushDenormals flush;
    const int64_t per_group = group_size * RoundUp(channels, panels.lanes);
    const storage::Buffer zeros = Zeros(channels, scratch);
    const storage::Buffer inputs = scratch.Take<float>(groups * per_group);
    const storage::Buffer sums = scratch.Take<float>(groups * group_size * panels.lanes);
    if (grid.count % FewTiles::kGroup != 0) {  // The last group has tiles that nothing sets.
      std::fill_n(inputs.data<float>() + ((groups - 1) * per_group), per_group, 0.0F);
    }
    for (int64_t group = 0; group < groups; ++group) {
      TransformInputs(grid, block_of(group), data, zeros.data<float>(),
                      planes_at(inputs, group * per_group));
    }
    for (int64_t panel = begin; panel < end; ++panel) {
      Multiply(FewTiles{inputs.data<float>(), groups, channels,
                        packed + (panels.first(panel) * channels * 9), sums.data<float>()});
      for (int64_t group = 0; group < groups; ++group) {
        const Planes planes = planes_at(sums, group * group_size * panels.lanes);
        const TileBlock block = PanelOf(block_of(group), panels, panel);
        if (!TransformOutputs(grid, block, planes, epilogue, output)) is_finite = false;
      }
    }
  });
  return is_finite;
}

}  // namespace

int64_t PackedSize(const Winograd& method, const FilterLayout& layout) {
  const int64_t side = method.stores_planes() ? method.tile + 2 : 3;
  return PackedSize(layout) / 9 * side * side;
}

void PackFilters(const Winograd& method, const FilterLayout& layout, const float* weight,
                 float* packed, Scratch scratch) {
  if (!method.stores_planes()) {
    const bool in_registers = method.filters == Winograd::Filters::kInRegisters;
    PackFilters(layout, in_registers ? RowOrder::kByChannelInVectors : RowOrder::kByChannel, weight,
                packed);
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
  if (method.filters == Winograd::Filters::kInRegisters) {
    return ConvolveFewTiles(convolution, data, packed, epilogue, output, scratch);
  }
  return Forward(method, convolution, scratch).Run(data, packed, epilogue, output);
}

}  // namespace mxnet::cpu
