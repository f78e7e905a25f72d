#include "kernel/cpu/convolution.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/matmul.h"

namespace mxnet::cpu {
namespace {

// Enough columns for an efficient product, and few enough to stay in cache.
constexpr int64_t kPixelsPerTile = 256;

// Some rows of the output, in one group of one image.
struct Tile {
  int64_t image;
  int64_t group;
  int64_t first_row;
  int64_t rows;
};

// Unfolds the windows of one tile at a time into a matrix, which has a column for each output pixel
// and a row for each weight of a filter.
template <class T>
class Unfolder {
 public:
  explicit Unfolder(const Convolution& convolution)
      : conv_(convolution),
        channels_(conv_.channels / conv_.groups),
        filters_(conv_.filters / conv_.groups),
        depth_(channels_ * conv_.taps()),
        width_(conv_.axes[2].output),
        rows_(conv_.axes[0].output * conv_.axes[1].output),
        rows_per_tile_(std::min(rows_, DivideUp(kPixelsPerTile, width_))) {}

  int64_t num_tiles() const { return DivideUp(rows_, rows_per_tile_); }
  int64_t work_per_tile() const { return depth_ * rows_per_tile_ * width_ * (1 + (filters_ / 16)); }
  storage::Buffer TakeRoom(Scratch scratch) const {
    return scratch.Take<T>(Shape{depth_, rows_per_tile_, width_}.size());
  }
  Tile TileAt(int64_t image, int64_t group, int64_t index) const {
    const int64_t first_row = index * rows_per_tile_;
    return {image, group, first_row, std::min(rows_per_tile_, rows_ - first_row)};
  }

  Tile WholeImage(int64_t image) const { return {image, 0, 0, rows_}; }
  MatrixView<T> ColumnsOf(const Tensor& columns, int64_t image) const {
    const int64_t pixels = conv_.output_pixels();
    return {columns.data<T>() + (image * depth_ * pixels), depth_, pixels, pixels};
  }

  MatrixView<T> Unfolded(const storage::Buffer& room, const Tile& tile) const {
    return {room.data<T>(), depth_, tile.rows * width_, tile.rows * width_};
  }
  // A row for each of the group's filters.
  MatrixView<T> Weights(const Tensor& weight, const Tile& tile) const {
    return {weight.data<T>() + (tile.group * filters_ * depth_), filters_, depth_, depth_};
  }
  MatrixView<T> Outputs(const Tensor& output, const Tile& tile) const {
    const int64_t pixels = conv_.output_pixels();
    const MatrixView<T> image = {output.data<T>() + (tile.image * conv_.filters * pixels),
                                 conv_.filters, pixels,
                                 conv_.channels_last ? conv_.filters : pixels, conv_.channels_last};
    return image.Rows(tile.group * filters_, (tile.group + 1) * filters_)
        .Columns(tile.first_row * width_, (tile.first_row + tile.rows) * width_);
  }

  void Unfold(const Tensor& data, const Tile& tile, MatrixView<T> unfolded) const {
    std::fill_n(unfolded.data, unfolded.rows * unfolded.columns, T{0});
    ForEachRun(data, tile, unfolded, [](T* entries, T* pixels, int64_t step, int64_t count) {
      for (int64_t i = 0; i < count; ++i) entries[i] = pixels[i * step];
    });
  }
  // Adds each entry to the element that Unfold would take it from.
  void Fold(MatrixView<T> unfolded, const Tile& tile, const Tensor& data) const {
    ForEachRun(data, tile, unfolded, [](T* entries, T* pixels, int64_t step, int64_t count) {
      for (int64_t i = 0; i < count; ++i) pixels[i * step] += entries[i];
    });
  }

 private:
  // Pairs runs of entries with the elements of the image that they stand for. Padding is left out.
  template <class Visit>
  void ForEachRun(const Tensor& data, const Tile& tile, MatrixView<T> unfolded,
                  const Visit& visit) const {
    const int64_t pixel_step = conv_.channels_last ? conv_.channels : 1;
    const int64_t channel_step = conv_.channels_last ? 1 : conv_.input_pixels();
    T* group = data.data<T>() + (tile.image * conv_.channels * conv_.input_pixels()) +
               (tile.group * channels_ * channel_step);
    ParallelFor(channels_, conv_.taps() * unfolded.columns, [&](int64_t begin, int64_t end) {
      for (int64_t channel = begin; channel < end; ++channel) {
        for (int64_t tap = 0; tap < conv_.taps(); ++tap) {
          const int64_t row = conv_.weight_channels_last ? (tap * channels_) + channel
                                                         : (channel * conv_.taps()) + tap;
          VisitTap(group + (channel * channel_step), pixel_step, tile, tap,
                   unfolded.data + (row * unfolded.stride), visit);
        }
      }
    });
  }

  template <class Visit>
  void VisitTap(T* plane, int64_t pixel_step, const Tile& tile, int64_t tap, T* entries,
                const Visit& visit) const {
    const auto& [z, y, x] = conv_.axes;
    const int64_t shift_z = (tap / x.kernel / y.kernel * z.dilation) - z.pad;
    const int64_t shift_y = (tap / x.kernel % y.kernel * y.dilation) - y.pad;
    const int64_t shift_x = (tap % x.kernel * x.dilation) - x.pad;
    const int64_t first = DivideUp(std::max<int64_t>(-shift_x, 0), x.stride);
    const int64_t last =
        std::min(width_, DivideUp(std::max<int64_t>(x.input - shift_x, 0), x.stride));
    for (int64_t i = 0; i < tile.rows && first < last; ++i) {
      const int64_t in_z = ((tile.first_row + i) / y.output * z.stride) + shift_z;
      const int64_t in_y = ((tile.first_row + i) % y.output * y.stride) + shift_y;
      if (in_z < 0 || in_z >= z.input || in_y < 0 || in_y >= y.input) continue;
      const int64_t pixel = (((in_z * y.input) + in_y) * x.input) + (first * x.stride) + shift_x;
      visit(entries + (i * width_) + first, plane + (pixel * pixel_step), x.stride * pixel_step,
            last - first);
    }
  }

  const Convolution& conv_;
  int64_t channels_;  // In one group, as are the filters.
  int64_t filters_;
  int64_t depth_;
  int64_t width_;
  int64_t rows_;
  int64_t rows_per_tile_;
};

template <class T>
T& At(MatrixView<T> matrix, int64_t row, int64_t column) {
  return matrix
      .data[matrix.column_major ? (column * matrix.stride) + row : (row * matrix.stride) + column];
}

template <class T>
void FillRows(MatrixView<T> matrix, const T* values) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column) {
      At(matrix, row, column) = values[row];
    }
  }
}

template <class T>
void AddRowSums(MatrixView<T> matrix, T* sums) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    double sum = 0;
    for (int64_t column = 0; column < matrix.columns; ++column) sum += At(matrix, row, column);
    sums[row] += static_cast<T>(sum);
  }
}

}  // namespace

void Convolve(const Convolution& convolution, const Tensor& data, const Tensor& weight,
              const Tensor* bias, const Tensor& output, Scratch scratch) {
  DispatchReal(output.dtype, [&]<class T>(T) {
    const Unfolder<T> unfolder(convolution);
    const int64_t tiles = unfolder.num_tiles();
    const int64_t groups = convolution.groups;
    const auto convolve = [&](int64_t begin, int64_t end) {
      const storage::Buffer room = unfolder.TakeRoom(scratch);
      for (int64_t i = begin; i < end; ++i) {
        const Tile tile = unfolder.TileAt(i / groups / tiles, i % groups, i / groups % tiles);
        const MatrixView<T> unfolded = unfolder.Unfolded(room, tile);
        const MatrixView<T> outputs = unfolder.Outputs(output, tile);
        unfolder.Unfold(data, tile, unfolded);
        if (bias != nullptr) FillRows(outputs, bias->data<T>() + (tile.group * outputs.rows));
        Gemm(unfolder.Weights(weight, tile).AsConst(), unfolded.AsConst(), outputs,
             bias != nullptr);
      }
    };
    ParallelFor(convolution.batch * tiles * groups, unfolder.work_per_tile(), convolve);
  });
}

void ConvolutionDataGradient(const Convolution& convolution, const Tensor& grad,
                             const Tensor& weight, const Tensor& data_grad, Scratch scratch) {
  Fill(data_grad, Scalar());
  if (grad.size() == 0) return;
  DispatchReal(grad.dtype, [&]<class T>(T) {
    const Unfolder<T> unfolder(convolution);
    const int64_t tiles = unfolder.num_tiles();
    const int64_t groups = convolution.groups;
    // The windows of neighbouring tiles overlap, so one thread folds all those of an image's group.
    const auto fold = [&](int64_t begin, int64_t end) {
      const storage::Buffer room = unfolder.TakeRoom(scratch);
      for (int64_t i = begin * tiles; i < end * tiles; ++i) {
        const Tile tile = unfolder.TileAt(i / tiles / groups, i / tiles % groups, i % tiles);
        const MatrixView<T> unfolded = unfolder.Unfolded(room, tile);
        Gemm(unfolder.Weights(weight, tile).Transposed().AsConst(),
             unfolder.Outputs(grad, tile).AsConst(), unfolded, false);
        unfolder.Fold(unfolded, tile, data_grad);
      }
    };
    ParallelFor(convolution.batch * groups, tiles * unfolder.work_per_tile(), fold);
  });
}

void ConvolutionWeightGradient(const Convolution& convolution, const Tensor& data,
                               const Tensor& grad, const Tensor& weight_grad,
                               const Tensor* bias_grad, Scratch scratch) {
  Fill(weight_grad, Scalar());
  if (bias_grad != nullptr) Fill(*bias_grad, Scalar());
  if (grad.size() == 0) return;
  DispatchReal(grad.dtype, [&]<class T>(T) {
    const Unfolder<T> unfolder(convolution);
    const int64_t tiles = unfolder.num_tiles();
    const int64_t per_group = convolution.batch * tiles;
    // With a single group the threads share each unfolding and product instead.
    const auto accumulate = [&](int64_t begin, int64_t end) {
      const storage::Buffer room = unfolder.TakeRoom(scratch);
      for (int64_t i = begin * per_group; i < end * per_group; ++i) {
        const Tile tile = unfolder.TileAt(i % per_group / tiles, i / per_group, i % tiles);
        const MatrixView<T> unfolded = unfolder.Unfolded(room, tile);
        const MatrixView<T> grads = unfolder.Outputs(grad, tile);
        unfolder.Unfold(data, tile, unfolded);
        Gemm(grads.AsConst(), unfolded.Transposed().AsConst(), unfolder.Weights(weight_grad, tile),
             true);
        if (bias_grad != nullptr)
          AddRowSums(grads, bias_grad->data<T>() + (tile.group * grads.rows));
      }
    };
    ParallelFor(convolution.groups, per_group * unfolder.work_per_tile(), accumulate);
  });
}

void Unfold(const Convolution& convolution, const Tensor& data, const Tensor& columns) {
  DispatchReal(data.dtype, [&]<class T>(T) {
    const Unfolder<T> unfolder(convolution);
    for (int64_t image = 0; image < convolution.batch; ++image) {
      unfolder.Unfold(data, unfolder.WholeImage(image), unfolder.ColumnsOf(columns, image));
    }
  });
}

void Fold(const Convolution& convolution, const Tensor& columns, const Tensor& data) {
  Fill(data, Scalar());
  DispatchReal(data.dtype, [&]<class T>(T) {
    const Unfolder<T> unfolder(convolution);
    for (int64_t image = 0; image < convolution.batch; ++image) {
      unfolder.Fold(unfolder.ColumnsOf(columns, image), unfolder.WholeImage(image), data);
    }
  });
}

}  // namespace mxnet::cpu
