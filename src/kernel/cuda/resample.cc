#include "kernel/cpu/resample.h"

#include "kernel/cuda/axis_taps.h"
#include "kernel/cuda/device/resample.cuh"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

// With more for each pixel, a pass along each axis does less work and has more threads.
constexpr int64_t kMostTapsInOnePass = 16;

void Blend(const Tensor& input, AxisTaps rows, AxisTaps columns, const Tensor& output) {
  ForEach(output.size(),
          BlendPixels{input.address, output.address, input.shape[1], input.shape[2],
                      FastSizeOf(output.shape[1]), FastSizeOf(output.shape[2]),
                      FastSizeOf(output.shape[3]), rows, columns},
          input.dtype, output.dtype);
}

void Resample(cpu::Resampling method, bool transposed, const Tensor& input, const Tensor& output,
              Scratch /*scratch*/) {
  const Shape& shape = output.shape;
  const DType wide = ComputeDType(output.dtype);
  const auto along_y = cpu::ResamplingMatrix(method, transposed, input.shape[1], shape[1]);
  const auto along_x = cpu::ResamplingMatrix(method, transposed, input.shape[2], shape[2]);
  const UploadedTaps rows(along_y, wide);
  const UploadedTaps columns(along_x, wide);
  if (std::ssize(along_y.taps) * std::ssize(along_x.taps) <=
      kMostTapsInOnePass * shape.Size(1, 3)) {
    Blend(input, rows.view(), columns.view(), output);
    return;
  }
  const Shape halfway = {shape[0], shape[1], input.shape[2], shape[3]};
  const storage::Buffer memory = Workspace(halfway.size() * ElementSize(wide));
  const Tensor blended = {memory.data(), halfway, wide};
  Blend(input, rows.view(), {}, blended);
  Blend(blended, {}, columns.view(), output);
}

const Counterpart kResample(cpu::Resample, Resample);

}  // namespace
}  // namespace mxnet::cuda
