#include "kernel/cuda/device/unfold.cuh"

#include "kernel/cpu/convolution.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

Unfolding UnfoldingOf(const Window& window, const Tensor& images, const Tensor& columns) {
  Unfolding unfolding = {images.address, columns.address};
  std::ranges::transform(window.axes, unfolding.axes, [](const WindowAxis& axis) {
    return UnfoldedAxis{FastSizeOf(axis.input),  FastSizeOf(axis.output), FastSizeOf(axis.kernel),
                        FastSizeOf(axis.stride), axis.dilation,           axis.pad};
  });
  return unfolding;
}

void Unfold(const Convolution& convolution, const Tensor& data, const Tensor& columns) {
  ForEach(columns.size(), UnfoldWindows{UnfoldingOf(convolution, data, columns)},
          WordName(ElementSize(data.dtype)));
}

void Fold(const Convolution& convolution, const Tensor& columns, const Tensor& data) {
  ForEach(data.size(), FoldWindows{UnfoldingOf(convolution, data, columns)}, data.dtype);
}

const Counterpart kUnfold(cpu::Unfold, Unfold);
const Counterpart kFold(cpu::Fold, Fold);

}  // namespace
}  // namespace mxnet::cuda
