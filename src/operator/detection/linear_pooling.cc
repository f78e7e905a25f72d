#include "operator/detection/linear_pooling.h"

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "operator/shorthands.h"

namespace mxnet::detection {
namespace {

// Channels that are handled together. They share the loads of the taps, and their sums overlap.
constexpr int kBlock = 8;

// Pools or spreads one RoI at a time. Each thread has its own.
template <class T, bool kSpreads>
class Worker {
 public:
  Worker(const KernelCall& call, const Bins& bins, T scale, Weigh<T> weigh)
      : call_(call),
        bins_(bins),
        scale_(scale),
        weigh_(weigh),
        images_(kSpreads ? call.outputs[0] : call.inputs[0]),
        values_(kSpreads ? call.inputs[0] : call.outputs[0]),
        plane_(images_.shape.Size(2, 4)),
        bin_count_(bins.rows * bins.columns),
        channel_stride_(bins.grid_rows * bins.grid_columns * plane_) {
    region_.height = images_.shape[2];
    region_.width = images_.shape[3];
    for (int64_t row = 0; row < bins.rows; ++row) {
      for (int64_t column = 0; column < bins.columns; ++column) {
        const int64_t cell = (row * bins.grid_rows / bins.rows * bins.grid_columns) +
                             (column * bins.grid_columns / bins.columns);
        cell_offsets_.push_back(cell * plane_);
      }
    }
  }

  // Handles the output channels [begin, end) of an RoI.
  void Run(int64_t index, int64_t begin, int64_t end) {
    const int64_t columns = call_.inputs[1].shape[1];
    const T* roi = call_.inputs[1].template data<T>() + (index * columns);
    const int64_t image = WholePart(roi[0]);
    if (image >= images_.shape[0]) FailOnImage(index, roi[0], images_.shape[0]);
    T* values = values_.data<T>() + (index * bins_.channels * bin_count_);
    if (image < 0 || plane_ == 0 || !IsFiniteRoi(roi, columns, scale_)) {
      if (!kSpreads) std::fill(values + (begin * bin_count_), values + (end * bin_count_), T{0});
      return;
    }
    T* pixels = images_.data<T>() + (image * images_.shape[1] * plane_);
    region_.coordinates = roi + 1;
    const int64_t group_size = bins_.channels / bins_.groups;
    for (int64_t channel = begin; channel < end;) {
      const int64_t group = channel / group_size;
      if (call_.inputs.size() > 2) {
        region_.shifts = call_.inputs[2].template data<T>() +
                         (((index * bins_.groups) + group) * 2 * bin_count_);
      }
      region_.Clear();
      weigh_(region_);
      const int64_t last = std::min(end, (group + 1) * group_size);
      for (; channel + kBlock <= last; channel += kBlock) {
        Apply<kBlock>(pixels + (channel * channel_stride_), values + (channel * bin_count_));
      }
      for (; channel < last; ++channel) {
        Apply<1>(pixels + (channel * channel_stride_), values + (channel * bin_count_));
      }
    }
  }

 private:
  template <int kChannels>
  void Apply(T* pixels, T* values) const {
    for (int64_t bin = 0; bin < bin_count_; ++bin) {
      std::array<T, kChannels> held = {};
      for (int c = 0; kSpreads && c < kChannels; ++c) held[c] = values[(c * bin_count_) + bin];
      for (const auto [index, weight] : region_.taps(bin)) {
        T* pixel = pixels + cell_offsets_[bin] + index;
        for (int c = 0; c < kChannels; ++c) {
          if constexpr (kSpreads) {
            pixel[c * channel_stride_] += weight * held[c];
          } else {
            held[c] += weight * pixel[c * channel_stride_];
          }
        }
      }
      for (int c = 0; !kSpreads && c < kChannels; ++c) values[(c * bin_count_) + bin] = held[c];
    }
  }

  const KernelCall& call_;
  const Bins& bins_;
  T scale_;
  Weigh<T> weigh_;
  const Tensor& images_;
  const Tensor& values_;
  int64_t plane_;
  int64_t bin_count_;
  int64_t channel_stride_;             // In the images, from one output channel to the next.
  std::vector<int64_t> cell_offsets_;  // From there to the channel that each bin reads.
  Region<T> region_;
};

}  // namespace

template <class T>
void PoolRegions(const KernelCall& call, const Bins& bins, T scale, Weigh<T> weigh) {
  const Shape& output = call.outputs[0].shape;
  // Threads split the RoIs' channels, so that there is work for all of them when RoIs are few.
  ParallelFor(output.Size(0, 2), output.Size(2, 4) * kWorkPerBin, [&](int64_t begin, int64_t end) {
    Worker<T, false> worker(call, bins, scale, weigh);
    for (int64_t roi = begin / bins.channels; roi * bins.channels < end; ++roi) {
      const int64_t first = roi * bins.channels;
      worker.Run(roi, std::max<int64_t>(begin - first, 0), std::min(end - first, bins.channels));
    }
  });
}

template <class T>
void SpreadRegions(const KernelCall& call, const Bins& bins, T scale, Weigh<T> weigh) {
  cpu::Fill(call.outputs[0], Scalar::Integer(0));
  const Shape& values = call.inputs[0].shape;
  if (values.size() == 0) return;
  // RoIs overlap and channels do not. So each pixel has one thread, and its sum has one order.
  const int64_t work = values.size() / bins.channels * kWorkPerBin;
  ParallelFor(bins.channels, work, [&](int64_t begin, int64_t end) {
    Worker<T, true> worker(call, bins, scale, weigh);
    for (int64_t roi = 0; roi < values[0]; ++roi) worker.Run(roi, begin, end);
  });
}

template void PoolRegions(const KernelCall&, const Bins&, float, Weigh<float>);
template void PoolRegions(const KernelCall&, const Bins&, double, Weigh<double>);
template void SpreadRegions(const KernelCall&, const Bins&, float, Weigh<float>);
template void SpreadRegions(const KernelCall&, const Bins&, double, Weigh<double>);

Shape PooledShape(ShapeInference& shapes, const Bins& bins, int64_t roi_columns) {
  shapes.SetInput(1, {kUnknownDim, roi_columns});
  const int64_t count = shapes.input(1)[0];
  if (shapes.num_inputs() > 2) shapes.SetInput(2, {count, bins.groups, 2, bins.rows, bins.columns});
  return {count, bins.channels, bins.rows, bins.columns};
}

Attrs SpreadAttrs(const GradientCall& pooling) {
  return With(pooling.attrs.text(), {{"data_shape", pooling.input_spec(0).shape}});
}

Attrs PoolingAttrs(const GradientCall& spread) {
  return Without(spread.attrs.text(), "data_shape");
}

Values WithGradientFirst(const GradientCall& call) {
  Values inputs = {call.grad()};
  for (int i = 1; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.input(i));
  return inputs;
}

}  // namespace mxnet::detection
