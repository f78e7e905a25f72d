// A thread takes a block of tiles through the input transform, the products and the output
// transform before it starts the next, so that the planes stay in its cache.
#include "kernel/cpu/tiled/winograd.h"

#include <atomic>
#include <optional>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/winograd_phases.h"
#include "kernel/cpu/tiled/winograd_products.h"
#include "kernel/cpu/tiled/winograd_schedule.h"

namespace mxnet::cpu {
namespace {

using namespace winograd;  // NOLINT(google-build-using-namespace)

constexpr int64_t kPieceChannels = 32;

std::span<const float> PartOf(std::span<const float> values, size_t part, size_t parts) {
  return values.subspan(values.size() / parts * part, values.size() / parts);
}

struct Operands {
  const float* data;
  const float* packed;
  const Epilogue& epilogue;
  float* output;
};

// The output transform also reads the sums that a tile which overhangs the image never sets.
storage::Buffer RoomForSums(const Schedule& schedule, Scratch scratch) {
  const int64_t count = schedule.blocks.largest() * SumsPerTile(schedule.panels.full_width);
  return schedule.grid.overhangs() ? Zeros(count, scratch) : scratch.Take<float>(count);
}

// One thread's planes.
class Worker {
 public:
  Worker(const Schedule& schedule, const Operands& operands, Scratch scratch)
      : schedule_(schedule),
        operands_(operands),
        grid_(schedule.grid),
        panels_(schedule.panels),
        channels_(schedule.channels),
        piece_width_(schedule.stores_planes ? channels_ : kPieceChannels),
        inputs_(schedule.blocks.largest(), RoundUp(piece_width_, panels_.lanes)),
        input_room_(
            scratch.Take<float>(DivideUp(channels_, piece_width_) * grid_.planes() * inputs_.step)),
        filter_room_(
            scratch.Take<float>(grid_.side() * Planes(kPieceChannels, panels_.full_width).step)),
        zeros_(Zeros(channels_, scratch)),
        sums_(RoomForSums(schedule, scratch)) {
    inputs_.data = input_room_.data<float>();
  }

  bool Run(int64_t item) {
    const int64_t panel = schedule_.PanelOf(item);
    if (panel >= panels_.count()) return true;
    if (const int64_t index = schedule_.BlockOf(item); index != index_) Start(index);
    const PlaneProducts products = {.tiles = *tiles_,
                                    .inputs = inputs_,
                                    .width = panels_.stride(panel),
                                    .sums = sums_.data<float>()};
    if (schedule_.stores_planes) {
      MultiplyByPlanes(products, panel);
    } else {
      MultiplyInPieces(products, panel);
    }
    return TransformOutputs(grid_, PanelOf(block_, panels_, panel), products.sums,
                            operands_.epilogue, operands_.output);
  }

 private:
  void Start(int64_t index) {
    // The first panel fetches the images. Once the filters are in the cache, all share that.
    fetching_panels_ = schedule_.are_filters_small && tiles_ ? schedule_.group_panels : 1;
    index_ = index;
    block_ = schedule_.blocks.Of(index, channels_);
    tiles_.emplace(grid_, block_);
    const TileBlock next = schedule_.blocks.Of(index + 1, 0);
    const TileBlock& written = fetching_panels_ > 1 ? next : block_;
    upcoming_ = {LinesOf(grid_, written, operands_.output, panels_.columns, false),
                 LinesOf(grid_, next, operands_.data, channels_, true),
                 LinesOf(grid_, written, operands_.epilogue.residual, panels_.columns, false)};
    Planes planes = inputs_;
    for (TileBlock piece = block_; piece.first_channel < channels_;
         piece.first_channel += piece_width_, planes.data += grid_.planes() * planes.step) {
      piece.width = std::min(piece_width_, channels_ - piece.first_channel);
      TransformInputs(grid_, piece, operands_.data, zeros_.data<float>(), planes);
    }
  }

  // Two rows of planes fetch each of the upcoming images, or else the filters that come next.
  void MultiplyByPlanes(PlaneProducts products, int64_t panel) const {
    const int64_t per_filter = channels_ * grid_.planes();
    const float* planes = operands_.packed + (panels_.first(panel) * per_filter);
    const float* const end = operands_.packed + (panels_.padded_columns() * per_filter);
    const int64_t place = panel % schedule_.group_panels;
    products.depth = channels_;
    products.filter_step = channels_ * products.width;
    const int64_t row_size = grid_.side() * products.filter_step;
    for (; products.row < grid_.side(); ++products.row, planes += row_size) {
      products.filters = planes;
      const std::span<const float> lines = upcoming_[products.row / 2];
      if (place < fetching_panels_ && !lines.empty()) {
        products.upcoming = PartOf(lines, (2 * place) + (products.row % 2), 2 * fetching_panels_);
      } else {
        const float* const ahead = planes + products.filter_step;
        products.upcoming = std::span(ahead, std::min(row_size, end - ahead));
      }
      Multiply(products);
    }
  }

  // A row of planes at a time, which is used while it is still in the level 1 cache.
  void MultiplyInPieces(PlaneProducts products, int64_t panel) const {
    const int64_t taps = grid_.y.kernel * grid_.x.kernel;
    const float* filters = operands_.packed + (panels_.first(panel) * channels_ * taps);
    Planes piece(kPieceChannels, products.width);
    products.filters = piece.data = filter_room_.data<float>();
    products.filter_step = piece.step;
    const int64_t per_channel = taps * products.width;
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

  const Schedule& schedule_;
  const Operands& operands_;
  const TileGrid& grid_;
  const Panels& panels_;
  int64_t channels_;
  int64_t piece_width_;  // The inputs of each piece of the channels lie together.
  Planes inputs_;
  storage::Buffer input_room_;
  storage::Buffer filter_room_;
  storage::Buffer zeros_;
  storage::Buffer sums_;

  // The block whose inputs are in the planes.
  int64_t index_ = -1;
  TileBlock block_ = {};
  std::optional<TilesByPlane> tiles_;
  std::array<std::span<const float>, 3> upcoming_;
  int64_t fetching_panels_ = 1;
};

// No result depends on which thread computes it.
bool ConvolveInBlocks(const Schedule& schedule, const Operands& operands, Scratch scratch) {
  const int64_t work = schedule.blocks.largest() * schedule.grid.planes() * schedule.channels *
                       schedule.panels.stride(0) / 16;
  Claims claims(schedule.items());
  std::atomic<bool> is_finite = true;
  ParallelFor(schedule.items(), 1 + work, [&](int64_t begin, int64_t end) {
    const FlushDenormals flush;
    Worker worker(schedule, operands, scratch);
    claims.ForEach(begin, end, [&](int64_t item) {
      if (is_finite && !worker.Run(item)) is_finite = false;
    });
  });
  return is_finite;
}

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
  Claims claims(panels.count());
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
    claims.ForEach(begin, end, [&](int64_t panel) {
      Multiply(FewTiles{inputs.data<float>(), groups, channels,
                        packed + (panels.first(panel) * channels * 9), sums.data<float>()});
      for (int64_t group = 0; group < groups; ++group) {
        const float* const from = sums.data<float>() + (group * group_sums);
        const TileBlock block = PanelOf(block_of(group), panels, panel);
        if (!TransformOutputs(grid, block, from, epilogue, output)) is_finite = false;
      }
    });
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
  return ConvolveInBlocks({method, convolution}, {data, packed, epilogue, output}, scratch);
}

}  // namespace mxnet::cpu
