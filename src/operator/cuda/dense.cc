// A dense layer with its epilogue. cuBLASLt adds the bias and the residual, and may apply a ReLU.
// Its GELU is the approximation by tanh, so every other function follows in one pass of our own.
#include <algorithm>
#include <limits>

#include "kernel/cuda/jit/element_program.h"
#include "kernel/cuda/matmul.h"
#include "operator/gpu_kernels.h"
#include "operator/nn/dense_params.h"

namespace mxnet::cuda {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool IsRelu(const DenseParams& params) { return params.low == 0 && params.high == kInfinity; }

void Activate(const DenseParams& params, bool is_rectified, const Tensor& result) {
  const bool clips = !is_rectified && (params.low != -kInfinity || params.high != kInfinity);
  if (!clips && params.activation == DenseParams::Activation::kNone) return;
  ElementProgram program(result.size());
  int value = program.Load(result, result.shape);
  const auto apply = [&]<class Function>(Function, auto... others) {
    value = program.Apply({typeid(Function), Function::kTakesIntegers},
                          std::array{value, others...}, result.dtype);
  };
  if (clips && IsRelu(params)) {
    apply(math::Relu());
  } else if (clips) {
    const int low = program.Number(cpu::Constant(params.low, result.dtype).tensor());
    const int high = program.Number(cpu::Constant(params.high, result.dtype).tensor());
    apply(math::Clip(), low, high);
  }
  params.WithActivation(apply);
  program.Store(value, result);
  program.Run();
}

void DenseKernel(const KernelCallEx& call) {
  const auto& params = call.params<DenseParams>();
  const Tensor weight = call.inputs[1].tensor();
  const Tensor result = call.outputs[0].tensor();
  const Tensor bias = params.has_shift ? call.inputs[2].tensor() : Tensor();
  const Tensor residual = params.has_residual ? call.inputs.back().tensor() : Tensor();
  const bool is_rectified = Multiply({.rows = result.size() / weight.shape[0],
                                      .depth = weight.shape[1],
                                      .columns = weight.shape[0],
                                      .transpose_right = true},
                                     call.inputs[0].tensor(), weight,
                                     {.bias = params.has_shift ? &bias : nullptr,
                                      .residual = params.has_residual ? &residual : nullptr,
                                      .may_rectify = IsRelu(params)},
                                     result);
  Activate(params, is_rectified, result);
}

bool Accepts(const Signature& call) {
  const DType dtype = call.outputs[0].dtype;
  return !call.params<DenseParams>().has_scale && IsFloat(dtype) &&
         std::ranges::all_of(call.inputs,
                             [&](const ArraySpec& input) { return input.dtype == dtype; });
}

const AttachedKernel kDense("fused:dense", DenseKernel, {.accepts = Accepts, .takes_halves = true});

}  // namespace
}  // namespace mxnet::cuda
