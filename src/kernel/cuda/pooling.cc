// cuDNN takes ordinary averages. It has no sums or norms, drops a window that overhangs the
// padding, and does not say which of equal maxima wins or what a window of only NaN gives.
#include "kernel/cuda/pooling.h"

#include <algorithm>
#include <array>

#include "kernel/cpu/pooling.h"
#include "kernel/cuda/device/pooling.cuh"
#include "kernel/cuda/item_teams.h"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/libraries/alignment.h"
#include "kernel/cuda/libraries/cudnn.h"
#include "kernel/cuda/libraries/cudnn_images.h"
#include "kernel/cuda/memory.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

constexpr std::string_view kHeader = "pooling.cuh";
// One thread takes a window of up to this many values.
constexpr int64_t kSmallWindow = 32;
// Leaves room for the sum of a few such numbers.
constexpr int64_t kLargestShortLength = 1 << 28;
constexpr int64_t kLargestShortSize = 2'000'000'000;

bool FitsInt(const Pooling& pooling) {
  const int64_t pixels = std::max(pooling.input_pixels(), pooling.output_pixels());
  return pooling.batch * pooling.channels * pixels <= kLargestShortSize &&
         std::ranges::all_of(pooling.axes, [](const WindowAxis& axis) {
           return std::max({axis.input, axis.kernel, axis.stride, axis.pad}) <= kLargestShortLength;
         });
}

// What the launches for one call share.
class Launcher {
 public:
  Launcher(const Pooling& pooling, const void* data, const void* values, const Tensor& result)
      : pooling_(pooling),
        dtype_(result.dtype),
        index_(FitsInt(pooling) ? DType::kInt32 : DType::kInt64),
        run_(pooling.channels_last ? pooling.channels : 1),
        width_(WidthFor(dtype_, run_, {data, values, result.address})),
        args_{.columns = run_ / width_,
              .data = data,
              .values = values,
              .result = result.address,
              .counts_padding = pooling.counts_padding} {
    std::ranges::transform(pooling.axes, args_.axes, [](const WindowAxis& axis) {
      return PoolAxis{axis.input, axis.output, axis.kernel, axis.stride, axis.pad};
    });
  }

  void Reduce(PoolStep step) {
    args_.step = step;
    args_.items = Values(pooling_.output_pixels()) / width_;
    int64_t taps = 1;
    for (const WindowAxis& axis : pooling_.axes) taps *= std::min(axis.kernel, axis.input);
    args_.teams = TeamsFor(args_.items, taps > kSmallWindow ? taps : 1, args_.columns);
    if (step == PoolStep::kWinner) {
      winners_ = Workspace(args_.items * width_ * ElementSize(index_));
      args_.winners = winners_.data();
    }
    const DType real = step >= PoolStep::kSquareNorm ? DType::kFloat64 : ComputeDType(dtype_);
    Launch(kHeader,
           step < PoolStep::kSum ? Instance("PoolMaxima", dtype_, width_, index_)
                                 : Instance("PoolSums", dtype_, width_, index_, real),
           BlockForEach(args_.teams.Blocks(args_.items)), args_);
  }

  void Transpose(PoolStep step) {
    args_.step = step;
    args_.items = Values(pooling_.input_pixels()) / width_;
    Launch(kHeader, Instance("Unpool", dtype_, width_, index_), GridFor(args_.items), args_);
  }

 private:
  int64_t Values(int64_t pixels) const { return pooling_.batch * pooling_.channels * pixels; }

  const Pooling& pooling_;
  DType dtype_;
  DType index_;
  int64_t run_;
  int width_;
  PoolArgs args_;
  storage::Buffer winners_;
};

PoolStep StepOf(const Pooling& pooling) {
  if (pooling.type == PoolType::kMax) return PoolStep::kMaximum;
  if (pooling.type == PoolType::kAverage) return PoolStep::kAverage;
  if (pooling.type == PoolType::kSum || pooling.power == 1) return PoolStep::kSum;
  return pooling.power == 2 ? PoolStep::kSquareNorm : PoolStep::kCubeNorm;
}

bool SuitsCudnn(const Pooling& pooling, const Tensor& data) {
  const auto is_ordinary = [](const WindowAxis& axis) {
    return axis.pad < axis.kernel && axis.overhang() <= axis.pad;
  };
  return pooling.type == PoolType::kAverage && data.size() > 0 && FitsInt(pooling) &&
         std::ranges::all_of(pooling.axes, is_ordinary) && pooling.taps() <= kSmallWindow;
}

bool AverageByCudnn(const Pooling& pooling, const Tensor& data, const Tensor& output) {
  if (!AreAligned({data.address, output.address})) return false;
  const std::span<const WindowAxis> axes = CudnnAxes(pooling);
  std::array<int, Window::kMaxRank> kernel = {};
  std::array<int, Window::kMaxRank> pad = {};
  std::array<int, Window::kMaxRank> stride = {};
  for (size_t i = 0; i < axes.size(); ++i) {
    kernel[i] = static_cast<int>(axes[i].kernel);
    pad[i] = static_cast<int>(axes[i].pad);
    stride[i] = static_cast<int>(axes[i].stride);
  }
  cudnnPoolingDescriptor_t made = nullptr;
  Check(cudnnCreatePoolingDescriptor(&made), "making a pooling descriptor");
  const Owned<cudnnPoolingDescriptor_t, cudnnDestroyPoolingDescriptor> window(made);
  const auto mode = pooling.counts_padding ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                           : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  Check(cudnnSetPoolingNdDescriptor(made, mode, CUDNN_PROPAGATE_NAN, static_cast<int>(axes.size()),
                                    kernel.data(), pad.data(), stride.data()),
        "describing a pooling");
  const auto described = [&](int64_t WindowAxis::* size) {
    const ImageLayout layout(pooling, pooling.batch, pooling.channels, size);
    return TensorDescriptor(data.dtype, layout.dims, layout.strides);
  };
  return Accepted(
      cudnnPoolingForward(Cudnn(), made, CudnnOne(data.dtype), described(&WindowAxis::input).get(),
                          data.address, CudnnZero(), described(&WindowAxis::output).get(),
                          output.address),
      "pooling");
}

void SpreadOverWindows(const Pooling& pooling, const Tensor& values, const Tensor& result) {
  if (result.size() == 0) return;
  Launcher(pooling, nullptr, values.address, result).Transpose(StepOf(pooling));
}

void ScatterToMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                     const Tensor& result) {
  if (result.size() == 0) return;
  Launcher launcher(pooling, data.address, values.address, result);
  launcher.Reduce(PoolStep::kWinner);
  launcher.Transpose(PoolStep::kWinnerValue);
}

void GatherFromMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                      const Tensor& result) {
  if (result.size() == 0) return;
  Launcher(pooling, data.address, values.address, result).Reduce(PoolStep::kWinnerValue);
}

const Counterpart kSpread(cpu::SpreadOverWindows, SpreadOverWindows);
const Counterpart kScatter(cpu::ScatterToMaxima, ScatterToMaxima);
const Counterpart kGather(cpu::GatherFromMaxima, GatherFromMaxima);

}  // namespace

void Pool(const Pooling& pooling, bool allows_cudnn, const Tensor& data, const Tensor& output) {
  if (output.size() == 0) return;
  if (allows_cudnn && SuitsCudnn(pooling, data) && AverageByCudnn(pooling, data, output)) return;
  Launcher(pooling, data.address, nullptr, output).Reduce(StepOf(pooling));
}

}  // namespace mxnet::cuda
