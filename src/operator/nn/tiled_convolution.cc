#include "operator/nn/tiled_convolution.h"

#include <algorithm>

#include "kernel/cpu/tiled/convolution.h"
#include "operator/fused.h"
#include "operator/nn/convolution.h"
#include "operator/nn/convolution_params.h"
#include "operator/nn/depthwise_block.h"
#include "operator/nn/epilogue.h"

namespace mxnet {
namespace {

// In training, an optimizer is about to change it.
Weight WeightOf(const KernelCallEx& call) { return {call.inputs[1], !call.is_train}; }

struct FusedParams : CoreParams, EpilogueParams {
  bool is_reversed;

  static void Declare(Fields<FusedParams>& fields) {
    CoreParams::Declare(fields);
    DeclareEpilogue(fields);
    fields.Optional("is_reversed", &FusedParams::is_reversed, "False",
                    "Whether this is the gradient for the data.");
  }
};

void FusedKernel(const KernelCallEx& call) {
  const auto& params = call.params<FusedParams>();
  const Tensor input = call.inputs[0].tensor();
  const Tensor output = call.outputs[0].tensor();
  (params.is_reversed ? tiled::ConvolutionDataGradient : tiled::Convolve)(
      params.On((params.is_reversed ? output : input).shape), input, WeightOf(call),
      params.EpilogueOn(call.inputs.subspan(2)), output, call.scratch);
}

const OperatorFamily kFamily([] {
  RegisterFused<FusedParams>("fused:convolution", "_convolution, and then an epilogue.",
                             FusedKernel)
      .Work([](const Signature& call) {
        const auto& params = call.params<FusedParams>();
        return WorkOf(params.On((params.is_reversed ? call.outputs : call.inputs)[0].shape));
      });
});

}  // namespace

bool HasOnlyFloats(const Signature& call) {
  const auto suits = [](const ArraySpec& spec) {
    return spec.dtype == DType::kFloat32 && spec.stype == StorageType::kDense &&
           spec.shape.size() > 0;
  };
  return std::ranges::all_of(call.inputs, suits) && std::ranges::all_of(call.outputs, suits);
}

bool SuitsTiledForward(const Signature& call) {
  return HasOnlyFloats(call) &&
         tiled::SuitsForward(ConvolutionOf(call.attrs, call.inputs[0].shape));
}

bool SuitsTiledDataGradient(const Signature& call) {
  return HasOnlyFloats(call) &&
         tiled::SuitsDataGradient(ConvolutionOf(call.attrs, call.outputs[0].shape));
}

bool SuitsTiledWeightGradient(const Signature& call) {
  return HasOnlyFloats(call) &&
         tiled::SuitsWeightGradient(ConvolutionOf(call.attrs, call.inputs[0].shape));
}

bool TakesEpilogue(const Signature& call) {
  const bool is_forward = call.attrs.op().name == "_convolution";
  return call.params<CoreParams>().channels_last &&
         (is_forward ? SuitsTiledForward(call) : SuitsTiledDataGradient(call));
}

std::optional<ConvolutionStage> StageOf(const Signature& call) {
  const std::string_view name = call.attrs.op().name;
  if (name == "fused:convolution") {
    const auto& params = call.params<FusedParams>();
    if (!params.is_reversed) return ConvolutionStage{params.On(call.inputs[0].shape), params};
  } else if (name == "_convolution" && TakesEpilogue(call)) {
    const cpu::Epilogue none;
    return ConvolutionStage{
        ConvolutionOf(call.attrs, call.inputs[0].shape),
        {.has_shift = call.inputs.size() > 2, .low = none.low, .high = none.high}};
  }
  return std::nullopt;
}

void TiledForward(const KernelCallEx& call) {
  const float* const bias =
      call.inputs.size() > 2 ? call.inputs[2].tensor().data<float>() : nullptr;
  tiled::Convolve(ConvolutionOf(call.attrs, call.inputs[0].shape()), call.inputs[0].tensor(),
                  WeightOf(call), {.shift = bias}, call.outputs[0].tensor(), call.scratch);
}

void TiledDataGradient(const KernelCallEx& call) {
  tiled::ConvolutionDataGradient(ConvolutionOf(call.attrs, call.outputs[0].shape()),
                                 call.inputs[0].tensor(), WeightOf(call), {},
                                 call.outputs[0].tensor(), call.scratch);
}

void TiledWeightGradient(const KernelCallEx& call) {
  const Tensor bias_grad = call.outputs.back().tensor();
  tiled::ConvolutionWeightGradient(ConvolutionOf(call.attrs, call.inputs[0].shape()),
                                   call.inputs[0].tensor(), call.inputs[1].tensor(),
                                   call.outputs[0].tensor(),
                                   call.outputs.size() > 1 ? &bias_grad : nullptr, call.scratch);
}

}  // namespace mxnet
