// cuDNN trains with the channels first. Its fast kernels for channels that come last may overflow,
// so those calls, like all with fixed statistics, take ours: one pass that sums and one that
// writes.
#include "kernel/cuda/batch_norm.h"

#include <array>

#include "kernel/cpu/batch_norm.h"
#include "kernel/cuda/channels.h"
#include "kernel/cuda/device/batch_norm.cuh"
#include "kernel/cuda/libraries/alignment.h"
#include "kernel/cuda/libraries/cudnn.h"
#include "kernel/cuda/map.h"
#include "kernel/cuda/memory.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

constexpr std::string_view kHeader = "batch_norm.cuh";

// Rows of numbers, one for each channel, that are aligned as allocations of their own would be.
class ChannelRows {
 public:
  ChannelRows(int rows, const Tensor& like)
      : pitch_(((like.bytes() / storage::kAlignment) + 1) * storage::kAlignment),
        memory_(Workspace(rows * pitch_)) {}

  void* operator[](int row) const { return memory_.data() + (row * pitch_); }
  void Zero() const { gpu::Zero(memory_.data(), memory_.bytes()); }

 private:
  int64_t pitch_;
  storage::Buffer memory_;
};

// These functions are older than bfloat16, and may not know it.
bool SuitsCudnn(AxisView view, const Tensor& data) {
  return view.inner > 1 && data.dtype != DType::kBFloat16 && FitsDescriptor(data.size());
}

struct Descriptors {
  Descriptors(AxisView view, DType dtype)
      : images(dtype, std::array<int64_t, 4>{view.outer, view.length, view.inner, 1}),
        channels(ComputeDType(dtype), std::array<int64_t, 4>{1, view.length, 1, 1}) {}

  TensorDescriptor images;
  TensorDescriptor channels;
};

// cuDNN's running variance is the unbiased one, so it does not get the moving statistics. With a
// factor of 1 it leaves the batch's mean in row 1 and its variance in row 0.
bool NormalizeByCudnn(const BatchNormCall& call, const ChannelRows& rows) {
  if (!AreAligned({call.data.address, call.gamma.address, call.beta.address, call.output.address,
                   call.mean.address, call.inverse_std.address})) {
    return false;
  }
  const DType dtype = call.data.dtype;
  const Descriptors described(call.view, dtype);
  rows.Zero();
  Tensor gamma = call.gamma;
  if (call.fix_gamma) {
    gamma.address = rows[2];
    Fill(gamma, Scalar::Integer(1));
  }
  return Accepted(
      cudnnBatchNormalizationForwardTraining(
          Cudnn(), CUDNN_BATCHNORM_SPATIAL, CudnnOne(dtype), CudnnZero(), described.images.get(),
          call.data.address, described.images.get(), call.output.address, described.channels.get(),
          gamma.address, call.beta.address, 1, rows[1], rows[0], call.eps, call.mean.address,
          call.inverse_std.address),
      "batch normalisation");
}

bool DifferentiateByCudnn(const BatchNormBackward& call, double eps) {
  if (!AreAligned({call.grad.address, call.data.address, call.gamma.address, call.mean.address,
                   call.inverse_std.address, call.data_grad.address, call.gamma_grad.address,
                   call.beta_grad.address})) {
    return false;
  }
  const DType dtype = call.data.dtype;
  const Descriptors described(call.view, dtype);
  auto* const images = described.images.get();
  return Accepted(cudnnBatchNormalizationBackward(
                      Cudnn(), CUDNN_BATCHNORM_SPATIAL, CudnnOne(dtype), CudnnZero(),
                      CudnnOne(dtype), CudnnZero(), images, call.data.address, images,
                      call.grad.address, images, call.data_grad.address, described.channels.get(),
                      call.gamma.address, call.gamma_grad.address, call.beta_grad.address, eps,
                      call.mean.address, call.inverse_std.address),
                  "the gradient of batch normalisation");
}

void BatchNormGradient(const BatchNormBackward& call) {
  const AxisView view = call.view;
  if (call.eps && call.batch_statistics && SuitsCudnn(view, call.data) &&
      DifferentiateByCudnn(call, *call.eps)) {
    return;
  }
  const ChannelRows rows(3, call.mean);
  const OwnedTallies sums = TallySums(view, call.grad, call.data.address, call.mean.address);
  const SlopeArgs slopes = {.tallies = sums.tallies,
                            .count = view.outer * view.inner,
                            .gamma = call.gamma.address,
                            .inverse_std = call.inverse_std.address,
                            .gamma_grad = call.gamma_grad.address,
                            .beta_grad = call.beta_grad.address,
                            .scale = rows[0],
                            .slope = rows[1],
                            .offset = rows[2]};
  Launch(kHeader, Instance("SettleSlopes", call.mean.dtype), sums.grid(), slopes);
  ChannelMapArgs map = {
      .values = call.grad.address, .result = call.data_grad.address, .scale = slopes.scale};
  if (call.batch_statistics) {
    map.center = slopes.offset;
    map.other = call.data.address;
    map.other_center = call.mean.address;
    map.slope = slopes.slope;
  }
  MapChannels(view, call.data.dtype, call.mean.dtype, map);
}

const Counterpart kGradient(cpu::BatchNormGradient, BatchNormGradient);

}  // namespace

void BatchNorm(const BatchNormCall& call) {
  const AxisView view = call.view;
  const ChannelRows rows(3, call.mean);
  StatisticsFrom source = StatisticsFrom::kMovingOnes;
  if (call.batch_statistics) {
    const bool done =
        call.allows_cudnn && SuitsCudnn(view, call.data) && NormalizeByCudnn(call, rows);
    source = done ? StatisticsFrom::kCudnn : StatisticsFrom::kTallies;
  }
  const OwnedTallies moments =
      source == StatisticsFrom::kTallies ? TallyMoments(view, call.data) : NoTallies(view.length);
  Launch(kHeader, Instance("SettleStatistics", call.mean.dtype), moments.grid(),
         StatisticsArgs{.tallies = moments.tallies,
                        .source = source,
                        .count = view.outer * view.inner,
                        .eps = call.eps,
                        .momentum = call.momentum,
                        .gamma = call.fix_gamma ? nullptr : call.gamma.address,
                        .moving_mean = call.moving_mean.address,
                        .moving_variance = call.moving_variance.address,
                        .mean = call.mean.address,
                        .inverse_std = call.inverse_std.address,
                        .scale = rows[0]});
  if (source == StatisticsFrom::kCudnn) return;
  MapChannels(view, call.data.dtype, call.beta.dtype,
              {.values = call.data.address,
               .result = call.output.address,
               .center = call.mean.address,
               .scale = rows[0],
               .shift = call.beta.address});
}

}  // namespace mxnet::cuda
