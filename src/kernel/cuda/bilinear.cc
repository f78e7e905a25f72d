#include "kernel/cpu/bilinear.h"

#include "kernel/cuda/device/bilinear.cuh"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"

namespace mxnet::cuda {
namespace {

template <bool kSpreads>
void Interpolate(cpu::Interpolation how, const Tensor& input, const Tensor& y, const Tensor& x,
                 const Tensor& output) {
  const Tensor& images = kSpreads ? output : input;
  const Tensor& samples = kSpreads ? input : output;
  if (kSpreads) gpu::Zero(images.address, images.bytes());
  const Shape& shape = images.shape;
  const int64_t groups = (shape[1] + kChannelsPerPoint - 1) / kChannelsPerPoint;
  const int64_t points = samples.shape[2];
  ForEach(shape[0] * groups * points,
          VisitPoints{how, kSpreads, images.address, samples.address, y.address, x.address,
                      shape[1], shape[2], shape[3], FastSizeOf(groups), FastSizeOf(points)},
          images.dtype);
}

const Counterpart kSample(cpu::SampleBilinear, Interpolate<false>);
const Counterpart kSpread(cpu::SpreadBilinear, Interpolate<true>);

}  // namespace
}  // namespace mxnet::cuda
