// The primitives always see channels-last images, which run as fast as oneDNN's blocked layouts.
// Other images are reordered on the way in and out.
#include "base/denormals.h"
#include "kernel/onednn/window.h"

namespace mxnet::onednn {
namespace {

constexpr auto kDirect = dnnl::algorithm::convolution_direct;

// One convolution's operands, as we hold them and as we ask the primitives to take them.
struct Operands : WindowSizes {
  Operands(const Convolution& convolution, DType dtype, bool has_bias)
      : WindowSizes(convolution, convolution.filters),
        held_input(Images(input, convolution.channels_last, dtype)),
        held_output(Images(output, convolution.channels_last, dtype)),
        fast_input(Images(input, true, dtype)),
        fast_output(Images(output, true, dtype)),
        bias(has_bias ? Dense({convolution.filters}, -1, dtype) : Desc()) {
    Sizes sizes = {convolution.filters / convolution.groups,
                   convolution.channels / convolution.groups};
    if (convolution.groups > 1) sizes.insert(sizes.begin(), convolution.groups);
    const int channel_axis = static_cast<int>(sizes.size()) - 1;
    sizes.insert(sizes.end(), kernel.begin(), kernel.end());
    held_weight = Dense(sizes, convolution.weight_channels_last ? channel_axis : -1, dtype);
    any_weight = AnyLayout(sizes, dtype);
  }

  dnnl::convolution_forward::primitive_desc Forward() const {
    return {Engine(),    dnnl::prop_kind::forward_training,
            kDirect,     fast_input,
            any_weight,  bias,
            fast_output, strides,
            gaps,        pad_before,
            pad_after,   Attributes(),
            true};
  }

  Desc held_input;
  Desc held_output;
  Desc fast_input;
  Desc fast_output;
  Desc bias;
  Desc held_weight;
  Desc any_weight;
};

Primitive MakeForward(const Operands& the) {
  return {the.Forward(),
          {{DNNL_ARG_SRC, the.held_input},
           {DNNL_ARG_WEIGHTS, the.held_weight},
           {DNNL_ARG_BIAS, the.bias}},
          {{DNNL_ARG_DST, the.held_output}}};
}

Primitive MakeDataGradient(const Operands& the) {
  const auto forward = the.Forward();
  if (!forward) return {};
  return {dnnl::convolution_backward_data::primitive_desc(
              Engine(), kDirect, the.fast_input, the.any_weight, the.fast_output, the.strides,
              the.gaps, the.pad_before, the.pad_after, forward, Attributes(), true),
          {{DNNL_ARG_DIFF_DST, the.held_output}, {DNNL_ARG_WEIGHTS, the.held_weight}},
          {{DNNL_ARG_DIFF_SRC, the.held_input}}};
}

Primitive MakeWeightGradient(const Operands& the) {
  const auto forward = the.Forward();
  if (!forward) return {};
  return {dnnl::convolution_backward_weights::primitive_desc(
              Engine(), kDirect, the.fast_input, the.any_weight, the.bias, the.fast_output,
              the.strides, the.gaps, the.pad_before, the.pad_after, forward, Attributes(), true),
          {{DNNL_ARG_SRC, the.held_input}, {DNNL_ARG_DIFF_DST, the.held_output}},
          {{DNNL_ARG_DIFF_WEIGHTS, the.held_weight}, {DNNL_ARG_DIFF_BIAS, the.bias}}};
}

// For a strided 1x1 convolution, oneDNN first gathers the pixels into scratch memory. On AVX2, 3.13
// writes past the end of that if the channels do not fill whole vectors.
bool OverrunsScratch(const Convolution& convolution) {
  return convolution.taps() == 1 && convolution.channels / convolution.groups % 16 != 0 &&
         std::ranges::any_of(convolution.axes, [](const auto& axis) { return axis.stride > 1; });
}

std::shared_ptr<const Primitive> Cached(std::string_view kind, const Convolution& convolution,
                                        DType dtype, bool has_bias,
                                        Primitive (*make)(const Operands&)) {
  CacheKey key = KeyOf(kind, convolution);
  key << convolution.filters << convolution.groups << convolution.weight_channels_last << has_bias
      << dtype;
  return CachedPrimitive(std::move(key), [&] {
    const bool is_safe =
        IsModerate(convolution, convolution.filters) && !OverrunsScratch(convolution);
    return is_safe ? make(Operands(convolution, dtype, has_bias)) : Primitive();
  });
}

}  // namespace

bool Convolve(const Convolution& convolution, const Tensor& data, Weight weight, const Tensor* bias,
              const Tensor& output, Scratch scratch) {
  const FlushDenormalsInTeam flush;
  return Cached("convolution", convolution, data.dtype, bias != nullptr, MakeForward)
      ->Run({data, weight, bias, output}, scratch);
}

bool ConvolutionDataGradient(const Convolution& convolution, const Tensor& grad, Weight weight,
                             const Tensor& data_grad, Scratch scratch) {
  const FlushDenormalsInTeam flush;
  return Cached("data gradient", convolution, grad.dtype, false, MakeDataGradient)
      ->Run({grad, weight, data_grad}, scratch);
}

bool ConvolutionWeightGradient(const Convolution& convolution, const Tensor& data,
                               const Tensor& grad, const Tensor& weight_grad,
                               const Tensor* bias_grad, Scratch scratch) {
  const FlushDenormalsInTeam flush;
  return Cached("weight gradient", convolution, grad.dtype, bias_grad != nullptr,
                MakeWeightGradient)
      ->Run({data, grad, weight_grad, bias_grad}, scratch);
}

}  // namespace mxnet::onednn
