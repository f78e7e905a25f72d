// Gives oneDNN convolution and matrix products in float32 and bfloat16, pooling and BatchNorm in
// float32, and 8-bit convolution.
#include "kernel/onednn/kernels.h"

#include <algorithm>

#include "base/settings.h"
#include "kernel/cpu/batch_norm.h"
#include "operator/half_kernels.h"
#include "operator/nn/batch_norm.h"
#include "operator/nn/convolution.h"
#include "operator/nn/matmul.h"
#include "operator/nn/pooling.h"
#include "operator/quantization/int8_convolution.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

// Below this many multiply-adds, OpenBLAS is done before a primitive has started.
constexpr double kSmallestProduct = 32 * 32 * 32;

bool Accepts(const Signature& call) {
  const auto suits = [](const ArraySpec& spec) {
    return spec.dtype == DType::kFloat32 && spec.stype == StorageType::kDense &&
           spec.shape.size() > 0;
  };
  return GetSetting(Setting::kUseOneDnn) != 0 && std::ranges::all_of(call.inputs, suits) &&
         std::ranges::all_of(call.outputs, suits);
}

template <FProduct kProductOf>
bool AcceptsProduct(const Signature& call) {
  const MatrixProduct product = kProductOf(call.attrs, call.inputs[0].shape, call.inputs[1].shape);
  return static_cast<double>(product.rows * product.columns) * static_cast<double>(product.depth) >=
             kSmallestProduct &&
         Accepts(call);
}

// A call, with the array behind input 1: a weight, in the operators that have one.
struct OneDnnCall : KernelCall {
  std::span<const NDArray> arrays;

  // In training, an optimizer is about to change it.
  Weight weight() const { return {arrays[1], !is_train}; }
};

using OneDnnKernel = bool (*)(const OneDnnCall&);  // Returns false to decline.

bool Try(OneDnnKernel kernel, const KernelCallEx& call) {
  SmallVector<Tensor, 6> inputs;
  SmallVector<Tensor, 3> outputs;
  for (const NDArray& array : call.inputs) inputs.push_back(array.tensor());
  for (const NDArray& array : call.outputs) outputs.push_back(array.tensor());
  return kernel(
      {{{call.attrs}, inputs, outputs, call.is_train, call.scratch, call.random}, call.inputs});
}

template <OneDnnKernel kKernel>
void Run(const KernelCallEx& call) {
  constexpr OneDnnKernel kWithFallback = [](const OneDnnCall& plain) {
    if (!kKernel(plain)) plain.attrs.op().cpu_compute(plain);
    return true;
  };
  Try(kWithFallback, call);
}

bool UsesBFloat16() {
  enum class Choice : uint8_t { kAuto, kOneDnn, kWidened };
  const auto choice = static_cast<Choice>(GetSetting(Setting::kBFloat16Kernels));
  return GetSetting(Setting::kUseOneDnn) != 0 &&
         (choice == Choice::kAuto ? onednn::HasNativeBFloat16() : choice == Choice::kOneDnn);
}

template <OneDnnKernel kKernel>
bool TryBFloat16(const KernelCallEx& call) {
  const auto suits = [](const NDArray& array) {
    return array.dtype() == DType::kBFloat16 && !array.is_sparse() && array.size() > 0;
  };
  return UsesBFloat16() && std::ranges::all_of(call.inputs, suits) &&
         std::ranges::all_of(call.outputs, suits) && Try(kKernel, call);
}

const Tensor* IfPresent(std::span<const Tensor> tensors, size_t index) {
  return index < tensors.size() ? &tensors[index] : nullptr;
}

bool FullyConnected(const OneDnnCall& call) {
  const auto inputs = call.inputs;
  return onednn::MatMul(FullyConnectedProduct(call.attrs, inputs[0].shape, inputs[1].shape),
                        inputs[0], call.weight(), IfPresent(inputs, 2), call.outputs[0],
                        call.scratch);
}

template <FProduct kProductOf>
bool Dot(const OneDnnCall& call) {
  const auto inputs = call.inputs;
  return onednn::MatMul(kProductOf(call.attrs, inputs[0].shape, inputs[1].shape), inputs[0],
                        {call.arrays[1], false}, nullptr, call.outputs[0], call.scratch);
}

bool Convolve(const OneDnnCall& call) {
  return onednn::Convolve(ConvolutionOf(call.attrs, call.inputs[0].shape), call.inputs[0],
                          call.weight(), IfPresent(call.inputs, 2), call.outputs[0], call.scratch);
}

bool ConvolutionDataGradient(const OneDnnCall& call) {
  return onednn::ConvolutionDataGradient(ConvolutionOf(call.attrs, call.outputs[0].shape),
                                         call.inputs[0], call.weight(), call.outputs[0],
                                         call.scratch);
}

bool ConvolutionWeightGradient(const OneDnnCall& call) {
  return onednn::ConvolutionWeightGradient(ConvolutionOf(call.attrs, call.inputs[0].shape),
                                           call.inputs[0], call.inputs[1], call.outputs[0],
                                           IfPresent(call.outputs, 1), call.scratch);
}

bool AcceptsInt8(const Signature& call) {
  return GetSetting(Setting::kUseOneDnn) != 0 && call.inputs[0].shape.size() > 0;
}

bool ConvolveInt8(const OneDnnCall& call) {
  return onednn::Convolve(Int8ConvolutionOf(call), {call.arrays[1], true}, call.scratch);
}

bool Pool(const OneDnnCall& call) {
  return onednn::Pool(PoolingOf(call.attrs, call.inputs[0].shape), call.inputs[0], call.outputs[0],
                      call.scratch);
}

bool BatchNorm(const OneDnnCall& call) {
  RunBatchNorm(call, [&](const BatchNormForward& forward) {
    if (!onednn::BatchNorm(forward, call.scratch)) cpu::BatchNorm(forward);
  });
  return true;
}

bool BatchNormGradient(const OneDnnCall& call) {
  return onednn::BatchNormGradient(BatchNormBackwardOf(call), call.scratch);
}

void Attach(std::string_view name, FAccepts accepts, FComputeEx kernel) {
  Extend(name)
      .ComputeEx(accepts, kernel)
      .ResourceRequestEx([](const OpAttrs& attrs, DeviceType, DispatchMode mode) {
        const FResourceRequest request = attrs.op().resource_request;
        Resources resources = request != nullptr ? request(attrs) : Resources();
        resources.scratch = resources.scratch || mode == DispatchMode::kComputeEx;
        return resources;
      });
}

const KernelFamily kFamily([] {
  Attach("FullyConnected", AcceptsProduct<FullyConnectedProduct>, Run<FullyConnected>);
  Attach("dot", AcceptsProduct<DotProduct>, Run<Dot<DotProduct>>);
  Attach("batch_dot", AcceptsProduct<BatchDotProduct>, Run<Dot<BatchDotProduct>>);
  Attach("_convolution", Accepts, Run<Convolve>);
  Attach("_convolution_data_gradient", Accepts, Run<ConvolutionDataGradient>);
  Attach("_convolution_weight_gradient", Accepts, Run<ConvolutionWeightGradient>);
  Attach("_int8_convolution_last", AcceptsInt8, Run<ConvolveInt8>);
  Attach("Pooling", Accepts, Run<Pool>);
  Attach("BatchNorm", Accepts, Run<BatchNorm>);
  Attach("_batch_norm_gradient", Accepts, Run<BatchNormGradient>);

  AttachHalfKernel("FullyConnected", TryBFloat16<FullyConnected>);
  AttachHalfKernel("dot", TryBFloat16<Dot<DotProduct>>);
  AttachHalfKernel("batch_dot", TryBFloat16<Dot<BatchDotProduct>>);
  AttachHalfKernel("_convolution", TryBFloat16<Convolve>);
  AttachHalfKernel("_convolution_data_gradient", TryBFloat16<ConvolutionDataGradient>);
  AttachHalfKernel("_convolution_weight_gradient", TryBFloat16<ConvolutionWeightGradient>);
});

}  // namespace
}  // namespace mxnet
