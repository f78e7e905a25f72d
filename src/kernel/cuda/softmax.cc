// Softmax and its gradient: cuDNN's in the plain case, and otherwise our own.
#include "kernel/cpu/softmax.h"

#include <array>

#include "kernel/cuda/device/softmax.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/libraries/alignment.h"
#include "kernel/cuda/libraries/cudnn.h"
#include "kernel/cuda/line_teams.h"
#include "kernel/cuda/memory.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

SoftmaxArgs ArgsFor(AxisView view, const cpu::SoftmaxOptions& options, const Tensor& first,
                    const void* second, const Tensor& result) {
  return {.teams = PlanTeams(view),
          .first = first.address,
          .second = second,
          .result = result.address,
          .lengths = options.lengths,
          .scale = options.scale,
          .logarithm = options.logarithm};
}

// cuDNN has no temperature and no lengths, and does not promise to work in place. It does not say
// that it shares a line among blocks either, which a few long ones need.
bool SuitsCudnn(const SoftmaxArgs& args) {
  return args.scale == 1 && args.lengths == nullptr && args.result != args.first &&
         args.result != args.second &&
         FitsDescriptor(args.teams.outer * args.teams.length * args.teams.inner) &&
         args.teams.chunks == 1 && AreAligned({args.first, args.second, args.result});
}

TensorDescriptor Described(AxisView view, DType dtype) {
  return {dtype, std::array<int64_t, 4>{view.outer, view.length, view.inner, 1}};
}

cudnnSoftmaxAlgorithm_t AlgorithmFor(const SoftmaxArgs& args) {
  return args.logarithm ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE;
}

void RunOwn(const std::string& formula, SoftmaxArgs args) {
  const std::string kernel = Instance("NormalizeLines", formula);
  const Grid grid = GridFor(args.teams);
  storage::Buffer measures;
  if (args.teams.chunks > 1) {
    measures = Workspace<double>(kMeasureNumbers * ChunksOf(args.teams).shape().size());
    args.measures = measures.data();
    args.only_measures = true;
    Launch("softmax.cuh", kernel, grid, args);
    args.only_measures = false;
  }
  Launch("softmax.cuh", kernel, grid, args);
}

void Softmax(AxisView view, const cpu::SoftmaxOptions& options, const Tensor& data,
             const Tensor& output) {
  if (data.size() == 0) return;
  const DType dtype = data.dtype;
  const SoftmaxArgs args = ArgsFor(view, options, data, nullptr, output);
  if (dtype == output.dtype && SuitsCudnn(args)) {
    const TensorDescriptor lines = Described(view, dtype);
    if (Accepted(cudnnSoftmaxForward(Cudnn(), AlgorithmFor(args), CUDNN_SOFTMAX_MODE_CHANNEL,
                                     CudnnOne(dtype), lines.get(), data.address, CudnnZero(),
                                     lines.get(), output.address),
                 "softmax")) {
      return;
    }
  }
  RunOwn(Instance("SoftmaxFormula", dtype, output.dtype), args);
}

void SoftmaxGradient(AxisView view, const cpu::SoftmaxOptions& options, const Tensor& grad,
                     const Tensor& output, const Tensor& result) {
  if (grad.size() == 0) return;
  const DType dtype = grad.dtype;
  const SoftmaxArgs args = ArgsFor(view, options, grad, output.address, result);
  if (SuitsCudnn(args)) {
    const TensorDescriptor lines = Described(view, dtype);
    if (Accepted(cudnnSoftmaxBackward(Cudnn(), AlgorithmFor(args), CUDNN_SOFTMAX_MODE_CHANNEL,
                                      CudnnOne(dtype), lines.get(), output.address, lines.get(),
                                      grad.address, CudnnZero(), lines.get(), result.address),
                 "the gradient of softmax")) {
      return;
    }
  }
  RunOwn(Instance("SoftmaxGradientFormula", dtype), args);
}

const Counterpart kSoftmax(cpu::Softmax, Softmax);
const Counterpart kSoftmaxGradient(cpu::SoftmaxGradient, SoftmaxGradient);

}  // namespace
}  // namespace mxnet::cuda
