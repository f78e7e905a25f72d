// Each output pixel is a row of a matrix product. Its window is read in place, as a few runs of
// elements (taps) at fixed offsets from its corner, so no unfolded copy is ever made.
#include "kernel/cpu/tiled/direct.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/balanced_for.h"
#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/tiled/panel_product.h"
#include "kernel/cpu/tiled/skipping_product.h"

namespace mxnet::cpu {
namespace {

// In elements: the rows and the part of a panel that are to stay in the level 2 cache together.
constexpr int64_t kRowBudget = 24 << 10;
constexpr int64_t kMaxDepth = 1024;
// Filters up to this size stay there too. Larger ones are read again for each chunk of rows.
constexpr int64_t kResidentFilters = 128 << 10;
constexpr int64_t kMinRows = 8 * kTileRows;
constexpr int64_t kMaxRows = 40 * kTileRows;

bool NeedsPadding(const Convolution& convolution) {
  return std::ranges::any_of(
      convolution.axes, [](const WindowAxis& axis) { return axis.pad > 0 || axis.overhang() > 0; });
}

// The same convolution, of images that have their zeros around them.
Convolution Padded(Convolution convolution) {
  for (WindowAxis& axis : convolution.axes) {
    axis.input += axis.pad + std::max<int64_t>(axis.overhang(), 0);
    axis.pad = 0;
  }
  return convolution;
}

void Pad(const Convolution& plain, const Convolution& padded, const float* data, float* result) {
  const auto& [z, y, x] = plain.axes;
  const int64_t height = padded.axes[1].input;
  const int64_t lines = padded.axes[0].input * height;
  const int64_t length = padded.axes[2].input * plain.channels;
  ParallelFor(plain.batch * lines, length, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t in_z = (line % lines / height) - z.pad;
      const int64_t in_y = (line % height) - y.pad;
      float* to = result + (line * length);
      float* const last = to + length;
      if (in_z >= 0 && in_z < z.input && in_y >= 0 && in_y < y.input) {
        const int64_t from = (((line / lines * z.input) + in_z) * y.input) + in_y;
        to = std::fill_n(to, x.pad * plain.channels, 0.0F);
        to = std::copy_n(data + (from * x.input * plain.channels), x.input * plain.channels, to);
      }
      std::fill(to, last, 0.0F);
    }
  });
}

class DirectConvolution {
 public:
  DirectConvolution(const Convolution& convolution, const float* data, const float* packed,
                    const Epilogue& epilogue, float* output, bool skips_zeros, Scratch scratch)
      : convolution_(convolution),
        data_(data),
        packed_(packed),
        epilogue_(epilogue),
        output_(output),
        panels_(convolution.filters),
        rows_(convolution.batch * convolution.output_pixels()),
        total_depth_(convolution.taps() * convolution.channels),
        group_(skips_zeros ? PanelsPerGroup() : 1),
        scratch_(scratch) {
    ListTaps();
    are_filters_resident_ = total_depth_ * convolution.filters <= kResidentFilters;
    const int64_t fewest = are_filters_resident_ ? kMinRows : 2 * kMinRows;
    // Skipping zeros brings each piece of the filters to the level 1 cache, once for each chunk.
    const int64_t wanted =
        skips_zeros ? kMaxRows : std::clamp(kRowBudget / total_depth_, fewest, kMaxRows);
    chunks_ = DivideUp(rows_, wanted);
    // Each thread takes its own share of whichever operand is larger.
    shares_panels_ = convolution.filters > rows_ && Groups() >= AvailableThreads();
    if (!shares_panels_) chunks_ = std::min(RoundUp(chunks_, AvailableThreads()), Tiles());
  }

  void Run() const {
    const int64_t work = rows_ * total_depth_ * convolution_.filters / 16;
    const int64_t groups = Groups();
    const int64_t count = shares_panels_ ? groups : chunks_ * groups;
    BalancedFor(count, 1 + (work / count), [&](int64_t begin, int64_t end) {
      const FlushDenormals flush;
      if (shares_panels_) {
        RunPart(0, chunks_, begin, end);
        return;
      }
      while (begin < end) {
        const int64_t chunk = begin / groups;
        const int64_t first = begin % groups;
        const int64_t last = std::min(groups, first + end - begin);
        const int64_t chunks = last - first == groups ? (end - begin) / groups : 1;
        RunPart(chunk, chunk + chunks, first, last);
        begin += chunks * (last - first);
      }
    });
  }

 private:
  int64_t Groups() const { return DivideUp(panels_.count(), group_); }
  int64_t Tiles() const { return DivideUp(rows_, kTileRows); }
  int64_t FirstRow(int64_t chunk) const {
    return std::min(Tiles() * chunk / chunks_ * kTileRows, rows_);
  }

  void ListTaps() {
    const auto& [z, y, x] = convolution_.axes;
    // Neighbouring pixels are one run.
    const int64_t run = x.dilation == 1 ? x.kernel : 1;
    depth_ = run * convolution_.channels;
    for (int64_t i = 0; i < z.kernel * y.kernel; ++i) {
      const int64_t line = (i / y.kernel * z.dilation * y.input) + (i % y.kernel * y.dilation);
      for (int64_t j = 0; j < x.kernel; j += run) {
        taps_.push_back(((line * x.input) + (j * x.dilation)) * convolution_.channels);
      }
    }
  }

  void ListCorners(int64_t row, std::span<int64_t> corners) const {
    const auto& [z, y, x] = convolution_.axes;
    for (size_t i = 0; i < corners.size();) {
      const int64_t line = row / x.output;
      const int64_t plane = line / y.output;
      const int64_t in_plane = (plane / z.output * z.input) + (plane % z.output * z.stride);
      const int64_t start = ((in_plane * y.input) + (line % y.output * y.stride)) * x.input;
      for (int64_t column = row % x.output; column < x.output && i < corners.size(); ++column) {
        corners[i++] = (start + (column * x.stride)) * convolution_.channels;
        ++row;
      }
    }
  }

  void RunPart(int64_t first_chunk, int64_t last_chunk, int64_t first_group,
               int64_t last_group) const {
    const int64_t first_panel = first_group * group_;
    const int64_t last_panel = std::min(last_group * group_, panels_.count());
    std::array<int64_t, kMaxRows + kTileRows> storage;
    for (int64_t chunk = first_chunk; chunk < last_chunk; ++chunk) {
      const int64_t row = FirstRow(chunk);
      const std::span corners = std::span(storage).first(FirstRow(chunk + 1) - row);
      ListCorners(row, corners);
      const int64_t done = group_ > 1 ? RunGroups(row, corners, first_panel, last_panel) : 0;
      for (int64_t panel = first_panel + done; panel < last_panel; ++panel) {
        // The next chunk's inputs are fetched whenever there are no filters to fetch.
        std::span<const float> upcoming;
        if (are_filters_resident_) {
          upcoming = NextInputs(corners, panel - first_panel, last_panel - first_panel);
        } else if (panel + 1 == last_panel && chunk + 1 < last_chunk) {
          upcoming = NextInputs(corners, 0, 1);
        }
        RunPanel(row, corners, panel, upcoming);
      }
    }
  }

  // Skips zeros in as many of the panels as make whole groups, and returns their number.
  int64_t RunGroups(int64_t row, std::span<const int64_t> corners, int64_t first_panel,
                    int64_t last_panel) const {
    const int64_t column = panels_.first(first_panel);
    const int64_t width = std::min(panels_.first(last_panel), panels_.columns) - column;
    const int64_t groups = width / (group_ * panels_.full_width);
    const int64_t offset = (row * convolution_.filters) + column;
    if (groups == 0) return 0;
    Multiply(
        SkippingProduct{data_, corners, taps_, depth_, packed_ + (column * total_depth_), groups,
                        output_ + offset, convolution_.filters, epilogue_.From(column, offset)},
        scratch_);
    return groups * group_;
  }

  // One of `parts` of the inputs that follow these windows, as many as they span.
  std::span<const float> NextInputs(std::span<const int64_t> corners, int64_t part,
                                    int64_t parts) const {
    const int64_t total = convolution_.batch * convolution_.input_pixels() * convolution_.channels;
    const int64_t start = corners.back() + taps_.back() + depth_;
    const int64_t size = std::min(corners.back() - corners.front(), total - start);
    return {data_ + start + (size * part / parts), data_ + start + (size * (part + 1) / parts)};
  }

  void RunPanel(int64_t row, std::span<const int64_t> corners, int64_t panel,
                std::span<const float> upcoming) const {
    const int64_t column = panels_.first(panel);
    const int64_t offset = (row * convolution_.filters) + column;
    const float* const all_end = packed_ + (panels_.padded_columns() * total_depth_);
    const float* const panel_end = packed_ + ((column + panels_.stride(panel)) * total_depth_);
    PanelProduct product = {.rows = std::ssize(corners),
                            .row_offsets = corners.data(),
                            .panel = packed_ + (column * total_depth_),
                            .width = panels_.width(panel),
                            .result = output_ + offset,
                            .result_stride = convolution_.filters,
                            .is_result_cold = true};
    const size_t taps_at_once = std::max<int64_t>(kMaxDepth / depth_, 1);
    const int64_t depth_at_once = DivideUp(depth_, DivideUp(depth_, kMaxDepth));
    for (size_t tap = 0; tap < taps_.size(); tap += taps_at_once) {
      product.taps = std::span(taps_).subspan(tap, std::min(taps_at_once, taps_.size() - tap));
      for (int64_t k = 0; k < depth_; k += depth_at_once) {
        product.left = data_ + k;
        product.depth = std::min(depth_at_once, depth_ - k);
        const int64_t size = std::ssize(product.taps) * product.depth * panels_.stride(panel);
        const float* const next = product.panel + size;
        product.upcoming = {next, next + std::min(size, all_end - next)};
        if (next == panel_end) {
          product.epilogue = epilogue_.From(column, offset);
          if (!upcoming.empty()) product.upcoming = upcoming;
        }
        Multiply(product);
        product.panel = next;
        product.accumulates = true;
      }
    }
  }

  const Convolution& convolution_;
  const float* data_;
  const float* packed_;
  const Epilogue& epilogue_;
  float* output_;
  Panels panels_;
  int64_t rows_;
  int64_t total_depth_;
  int64_t group_;  // The panels that go together: several, if zeros are skipped.
  Scratch scratch_;
  int64_t depth_ = 0;
  std::vector<int64_t> taps_;
  int64_t chunks_ = 0;
  bool shares_panels_ = false;
  bool are_filters_resident_ = false;
};

}  // namespace

void ConvolveDirectly(const Convolution& convolution, const float* data, const float* packed,
                      bool skips_zeros, const Epilogue& epilogue, float* output, Scratch scratch) {
  if (!NeedsPadding(convolution)) {
    DirectConvolution(convolution, data, packed, epilogue, output, skips_zeros, scratch).Run();
    return;
  }
  const Convolution padded = Padded(convolution);
  const storage::Buffer images =
      scratch.Take<float>(padded.batch * padded.input_pixels() * padded.channels);
  Pad(convolution, padded, data, images.data<float>());
  DirectConvolution(padded, images.data<float>(), packed, epilogue, output, skips_zeros, scratch)
      .Run();
}

}  // namespace mxnet::cpu
