// A thread takes a block of tiles through the input transform, the products and the output
// transform before it starts the next, so that the planes stay in its cache.
#include "kernel/cpu/tiled/winograd.h"

#include <atomic>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/winograd_blocks.h"
#include "kernel/cpu/tiled/winograd_phases.h"
#include "kernel/cpu/tiled/winograd_products.h"

namespace mxnet::cpu {
namespace {

using namespace winograd;  // NOLINT(google-build-using-namespace)

// The limit on a block's tiles lies between these. Filters are read again for each block, and
// perhaps transformed again, so all but small ones want large blocks. Against that, the sums of a
// panel are to stay in the level 2 cache.
constexpr int64_t kMinBlockTiles = 24;
constexpr int64_t kMaxBlockTiles = 54;
constexpr int64_t kSmallFilters = 256 << 10;  // In elements.
constexpr int64_t kBlockSums = 1536;          // Tiles times columns.
static_assert(kMaxBlockTiles + kTileRows <= TilesByPlane::kMaxTiles);
constexpr int64_t kPieceChannels = 32;

std::span<const float> PartOf(std::span<const float> values, size_t part, size_t parts) {
  return values.subspan(values.size() / parts * part, values.size() / parts);
}

class Forward {
 public:
  Forward(const Winograd& method, const Convolution& convolution, Scratch scratch)
      : method_(method),
        channels_(convolution.channels),
        grid_(convolution, method.tile),
        panels_(convolution.filters),
        // With few tiles, each thread transforms them all, and takes its share of the filters.
        shares_panels_((!method.stores_planes() || 4 * grid_.count <= panels_.columns) &&
                       panels_.count() >= AvailableThreads()),
        are_filters_small_(grid_.planes() * channels_ * panels_.columns <= kSmallFilters),
        blocks_(grid_.count, MostTiles(), shares_panels_ ? 1 : AvailableThreads()),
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
  using Images = std::array<std::span<const float>, 3>;

  int64_t MostTiles() const {
    if (!method_.stores_planes()) return kMaxBlockTiles;
    if (are_filters_small_) return kMinBlockTiles;
    return std::clamp(kBlockSums / panels_.full_width, kMinBlockTiles, kMaxBlockTiles);
  }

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
    // The output transform reads even the sums that no product sets.
    const storage::Buffer sums =
        Zeros(blocks_.largest() * SumsPerTile(panels_.full_width), scratch_);
    const storage::Buffer filter_room =
        scratch_.Take<float>(grid_.side() * Planes(kPieceChannels, panels_.full_width).step);
    for (int64_t index = share.first_block; index < share.last_block; ++index) {
      TileBlock block = blocks_.Of(index, channels_);
      for (int64_t piece = 0; piece < pieces; ++piece) {
        block.first_channel = piece * piece_width;
        block.width = std::min(piece_width, channels_ - block.first_channel);
        inputs.data = input_room.data<float>() + (piece * piece_size);
        TransformInputs(grid_, block, data, zeros.data<float>(), inputs);
      }
      inputs.data = input_room.data<float>();
      const TilesByPlane tiles(grid_, block);
      // The first panel fetches the images. Once the filters are in the cache, all share that.
      const bool is_warm = are_filters_small_ && index > share.first_block;
      const int64_t parts = is_warm ? share.last_panel - share.first_panel : 1;
      const TileBlock next = blocks_.Of(index + 1, 0);
      const TileBlock& written = parts > 1 ? next : block;
      const Images images = {LinesOf(grid_, written, output, panels_.columns, false),
                             LinesOf(grid_, next, data, channels_, true),
                             LinesOf(grid_, written, epilogue.residual, panels_.columns, false)};
      for (int64_t panel = share.first_panel; panel < share.last_panel; ++panel) {
        const PlaneProducts products = {.tiles = tiles,
                                        .inputs = inputs,
                                        .width = panels_.stride(panel),
                                        .sums = sums.data<float>()};
        if (!method_.stores_planes()) {
          const int64_t before = panels_.first(panel) * channels_;
          MultiplyInPieces(products, packed + (before * grid_.y.kernel * grid_.x.kernel),
                           filter_room.data<float>());
        } else {
          Images upcoming;
          const int64_t part = panel - share.first_panel;
          for (size_t i = 0; i < images.size() && part < parts; ++i) {
            upcoming[i] = PartOf(images[i], part, parts);
          }
          MultiplyByPlanes(products, packed, panel, upcoming);
        }
        if (!TransformOutputs(grid_, PanelOf(block, panels_, panel), products.sums, epilogue,
                              output)) {
          return false;
        }
      }
    }
    return true;
  }

  // Meanwhile fetches each of `images` in turn, or for an empty one the filters that come next.
  void MultiplyByPlanes(PlaneProducts products, const float* packed, int64_t panel,
                        const Images& images) const {
    const float* planes = packed + (panels_.first(panel) * channels_ * grid_.planes());
    const float* const end = packed + (panels_.padded_columns() * channels_ * grid_.planes());
    products.depth = channels_;
    products.filter_step = channels_ * products.width;
    const int64_t row_size = grid_.side() * products.filter_step;
    for (; products.row < grid_.side(); ++products.row, planes += row_size) {
      products.filters = planes;
      const std::span<const float> lines = images[products.row / 2];
      const float* const ahead = planes + products.filter_step;
      products.upcoming = lines.empty() ? std::span(ahead, std::min(row_size, end - ahead))
                                        : PartOf(lines, products.row % 2, 2);
      Multiply(products);
    }
  }

  // A row of planes at a time, which is used while it is still in the level 1 cache.
  void MultiplyInPieces(PlaneProducts products, const float* filters, float* room) const {
    Planes piece(kPieceChannels, products.width);
    products.filters = piece.data = room;
    products.filter_step = piece.step;
    const int64_t per_channel = grid_.y.kernel * grid_.x.kernel * products.width;
    for (int64_t left = channels_; left > 0; left -= products.depth) {
      if (products.accumulates) products.inputs.data += grid_.planes() * products.inputs.step;
      products.depth = std::min(left, kPieceChannels);
      const std::span next(filters + (products.depth * per_channel),
                           std::min(left - products.depth, kPieceChannels) * per_channel);
      for (products.row = 0; products.row < grid_.side(); ++products.row) {
        TransformFilters(grid_, products.row, filters, products.depth, piece);
        products.upcoming = PartOf(next, products.row, grid_.side());
        Multiply(products);
      }
      filters = next.data();
      products.accumulates = true;
    }
  }

  const Winograd& method_;
  int64_t channels_;
  TileGrid grid_;
  Panels panels_;
  bool shares_panels_;
  bool are_filters_small_;
  Blocks blocks_;
  Scratch scratch_;
};

// Each thread transforms all the tiles, and takes its share of the filters.
bool ConvolveFewTiles(const Convolution& convolution, const float* data, const float* packed,
                      const Epilogue& epilogue, float* output, Scratch scratch) {
  const TileGrid grid(convolution, 4);
  const int64_t channels = convolution.channels;
  Panels panels(convolution.filters);
  const int64_t group_sums = FewTiles::kGroup * SumsPerTile(panels.full_width);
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
    const storage::Buffer sums = scratch.Take<float>(groups * group_sums);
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
        const float* const from = sums.data<float>() + (group * group_sums);
        const TileBlock block = PanelOf(block_of(group), panels, panel);
        if (!TransformOutputs(grid, block, from, epilogue, output)) is_finite = false;
      }
    }
  });
  return is_finite;
}

}  // namespace

int64_t PackedSize(const Winograd& method, const Convolution& convolution) {
  const Convolution unstrided = Unstrided(convolution);
  return Panels(unstrided.filters).padded_columns() * unstrided.channels *
         (method.stores_planes() ? TileGrid(unstrided, method.tile).planes() : unstrided.taps());
}

void PackFilters(const Winograd& method, const Convolution& convolution, const FilterLayout& layout,
                 const float* weight, float* packed, Scratch scratch) {
  if (IsStrided(convolution)) {
    const Convolution unstrided = Unstrided(convolution);
    const FilterLayout moved_layout(unstrided);
    const storage::Buffer moved = scratch.Take<float>(PackedSize(moved_layout));
    UnstrideFilters(convolution, layout, weight, moved.data<float>());
    PackFilters(method, unstrided, moved_layout, moved.data<float>(), packed, scratch);
    return;
  }
  if (!method.stores_planes()) {
    const bool in_registers = method.filters == Winograd::Filters::kInRegisters;
    PackFilters(layout, in_registers ? RowOrder::kByChannelInVectors : RowOrder::kByChannel, weight,
                packed);
    return;
  }
  const storage::Buffer plain = scratch.Take<float>(PackedSize(layout));
  PackFilters(layout, RowOrder::kByChannel, weight, plain.data<float>());
  const Panels panels(layout.filters);
  const TileGrid grid(convolution, method.tile);
  const int64_t work = layout.channels * panels.full_width * grid.planes() / 4;
  ParallelFor(panels.count(), work, [&](int64_t begin, int64_t end) {
    const FlushDenormals flush;
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t before = panels.first(panel) * layout.channels;
      Planes planes(layout.channels, panels.stride(panel));
      planes.step = layout.channels * planes.stride;
      for (int64_t row = 0; row < grid.side(); ++row) {
        planes.data = packed + (before * grid.planes()) + (row * grid.side() * planes.step);
        TransformFilters(grid, row, plain.data<float>() + (before * layout.taps), layout.channels,
                         planes);
      }
    }
  });
}

bool Convolve(const Winograd& method, const Convolution& convolution, const float* data,
              const float* packed, const Epilogue& epilogue, float* output, Scratch scratch) {
  if (IsStrided(convolution)) {
    const Convolution unstrided = Unstrided(convolution);
    const storage::Buffer moved =
        scratch.Take<float>(unstrided.batch * unstrided.input_pixels() * unstrided.channels);
    UnstrideImages(convolution, data, moved.data<float>());
    return Convolve(method, unstrided, moved.data<float>(), packed, epilogue, output, scratch);
  }
  if (method.filters == Winograd::Filters::kInRegisters) {
    return ConvolveFewTiles(convolution, data, packed, epilogue, output, scratch);
  }
  return Forward(method, convolution, scratch).Run(data, packed, epilogue, output);
}

}  // namespace mxnet::cpu
