// Convolution and Deconvolution: MXNet's parameters, on the operators of convolution.cc.
#include <algorithm>

#include "operator/nn/composing.h"
#include "operator/nn/convolution_params.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct LayerParams : FilterParams, CudnnParams {
  Layout layout;

  template <class Params>
  static void DeclareOptions(Fields<Params>& fields, const char* workspace_default,
                             const char* no_bias_default) {
    DeclareWorkspace(fields, workspace_default);
    fields.Optional("no_bias", &LayerParams::no_bias, no_bias_default,
                    "Whether to leave out the bias.");
    DeclareTuning(fields);
    DeclareLayout(fields, &LayerParams::layout);
  }
  void Check() const {
    FilterParams::Check();
    CheckLayout(layout, rank());
  }

  bool channels_last() const { return IsChannelsLast(layout); }
  ImageShape Split(std::string_view name, const Shape& shape) const {
    return ImageShape::Of(name, shape, rank(), channels_last());
  }
  Attrs CoreAttrs(const CompositionCall& layer, int64_t filters, const Dims& padding,
                  const Dims& image) const {
    Attrs attrs = {{"kernel", kernel},
                   {"stride", stride},
                   {"dilate", dilate},
                   {"pad", padding},
                   {"num_filter", filters},
                   {"num_group", num_group},
                   {"channels_last", channels_last()},
                   {"weight_channels_last", channels_last()},
                   {"image", image}};
    if (layer.builder().processor() != DeviceType::kGpu) return attrs;
    return With(std::move(attrs), CudnnAttrs());
  }
};

struct ConvolutionParams : LayerParams {
  static void Declare(Fields<ConvolutionParams>& fields) {
    DeclareWindow(fields);
    DeclareFilters(fields);
    DeclareOptions(fields, "1024", "False");
  }
};

struct DeconvolutionParams : LayerParams {
  Dims adj;
  Dims target_shape;

  static void Declare(Fields<DeconvolutionParams>& fields) {
    DeclareWindow(fields);
    fields.Optional("adj", &DeconvolutionParams::adj, "()",
                    "What to add to the output's size along each axis: less than the stride.");
    fields.Optional("target_shape", &DeconvolutionParams::target_shape, "()",
                    "The size of the output images. If given, it decides pad and adj.");
    DeclareFilters(fields);
    DeclareOptions(fields, "512", "True");
  }
  void Check() const {
    LayerParams::Check();
    CheckPerAxis("adj", adj, kernel, 0);
    CheckPerAxis("target_shape", target_shape, kernel, 0);
  }

  // An axis of the convolution that this is the data gradient of, from the size of its output.
  WindowAxis ForwardAxis(int index, int64_t size) const {
    WindowAxis axis = {.output = size,
                       .kernel = kernel[index],
                       .stride = EntryOr(stride, index, 1),
                       .dilation = EntryOr(dilate, index, 1),
                       .pad = EntryOr(pad, index, 0)};
    Require(size > 0, "data has size 0 along image axis ", index);
    const int64_t reach = SizeSum(SizeProduct(size - 1, axis.stride), axis.extent());
    int64_t extra = EntryOr(adj, index, 0);
    if (std::ranges::any_of(target_shape, [](int64_t target) { return target != 0; })) {
      const int64_t excess = reach - target_shape[index];
      Require(excess >= 0, "target_shape is ", target_shape, "; entry ", index, " can be at most ",
              reach);
      axis.pad = excess - (excess / 2);
      extra = excess % 2;
    }
    Require(extra < axis.stride, "adj is ", extra, " along image axis ", index,
            "; expected less than the stride, ", axis.stride);
    axis.input = SizeSum(reach, extra) - axis.pad - axis.pad;
    Require(axis.input > 0, "a padding of ", axis.pad, " leaves nothing of image axis ", index);
    return axis;
  }
};

void InferConvolutionShape(ShapeInference& shapes) {
  const auto& params = shapes.params<ConvolutionParams>();
  const bool channels_last = params.channels_last();
  ImageShape data = params.Split("data", shapes.input(0));
  shapes.SetInput(1, params.WeightShape(data.channels, channels_last));
  if (!params.no_bias) shapes.SetInput(2, {params.num_filter});
  shapes.SetOutput(0, params.OutputOf(data).Joined(channels_last));

  const ImageShape output = params.Split("the output", shapes.output());
  const Convolution convolution = params.Over(data);
  data.count = output.count;
  for (int i = 0; i < params.rank(); ++i) {
    // With a larger stride, several sizes give the same output.
    const WindowAxis& axis = convolution.axis(i);
    if (axis.stride == 1 && output.sizes[i] != kUnknownDim) {
      data.sizes[i] = output.sizes[i] + axis.extent() - 1 - (2 * axis.pad);
      Require(data.sizes[i] >= 0, "no data gives an output of shape ", shapes.output());
    }
  }
  shapes.SetInput(0, data.Joined(channels_last));
}

void ComposeConvolution(CompositionCall& call) {
  const auto& params = call.params<ConvolutionParams>();
  Values inputs = {call.input(0), call.input(1)};
  if (!params.no_bias) inputs.push_back(call.input(2));
  Attrs attrs = params.CoreAttrs(call, params.num_filter, params.pad,
                                 params.Split("data", inputs[0].shape()).sizes);
  attrs.emplace_back("no_bias", params.no_bias);
  call.Set(0, Call("_convolution", inputs, std::move(attrs)));
}

void InferDeconvolutionShape(ShapeInference& shapes) {
  const auto& params = shapes.params<DeconvolutionParams>();
  const bool channels_last = params.channels_last();
  ImageShape data = params.Split("data", shapes.input(0));
  Require(params.PerGroup(data.channels) != 0, "data has no channels");
  const ImageShape weight = {data.channels, params.PerGroup(params.num_filter), params.kernel};
  shapes.SetInput(1, weight.Joined(channels_last));
  if (!params.no_bias) shapes.SetInput(2, {params.num_filter});
  ImageShape output = {data.count, params.num_filter, data.sizes};
  for (int i = 0; i < params.rank(); ++i) {
    if (data.sizes[i] != kUnknownDim) output.sizes[i] = params.ForwardAxis(i, data.sizes[i]).input;
  }
  shapes.SetOutput(0, output.Joined(channels_last));
  data.count = shapes.output()[0];
  shapes.SetInput(0, data.Joined(channels_last));
}

void ComposeDeconvolution(CompositionCall& call) {
  const auto& params = call.params<DeconvolutionParams>();
  const ImageShape data = params.Split("data", call.input(0).shape());
  Dims pad;
  Dims image;
  for (int i = 0; i < params.rank(); ++i) {
    const WindowAxis axis = params.ForwardAxis(i, data.sizes[i]);
    pad.push_back(axis.pad);
    image.push_back(axis.input);
  }
  Value output = Call("_convolution_data_gradient", {call.input(0), call.input(1)},
                      params.CoreAttrs(call, data.channels, pad, image));
  if (!params.no_bias) {
    const ImageShape bias = {1, params.num_filter, Dims(params.rank(), 1)};
    output = output + Reshape(call.input(2), bias.Joined(params.channels_last()));
  }
  call.Set(0, output);
}

template <class Params>
int CountInputs(const OpAttrs& attrs) {
  return attrs.params<Params>().no_bias ? 2 : 3;
}

OpDefinition RegisterConvolution(std::string_view name, std::string_view doc) {
  return Register<ConvolutionParams>(name, doc)
      .Inputs({{"data", "The images."},
               {"weight", "Of shape (num_filter, channels / num_group, kernel...), in the layout."},
               {"bias", "Of shape (num_filter,)."}},
              CountInputs<ConvolutionParams>)
      .InferShape(InferConvolutionShape)
      .InferType(SameFloatTypes)
      .Compose(ComposeConvolution);
}

const OperatorFamily kFamily([] {
  RegisterConvolution("Convolution",
                      "Correlates images of one to three axes with a bank of filters.")
      .Aliases({"_npx_convolution"})
      .MixedPrecision(Precision::kHalf);
  RegisterConvolution("Convolution_v1", "Convolution, as old graphs name it.")
      .MixedPrecision(Precision::kSingle);

  Register<DeconvolutionParams>("Deconvolution",
                                "The transpose of a convolution: its gradient for the data.")
      .Aliases({"_npx_deconvolution"})
      .Inputs({{"data", "The images."},
               {"weight", "Of shape (channels, num_filter / num_group, kernel...), in the layout."},
               {"bias", "Of shape (num_filter,)."}},
              CountInputs<DeconvolutionParams>)
      .InferShape(InferDeconvolutionShape)
      .InferType(SameFloatTypes)
      .Compose(ComposeDeconvolution)
      .MixedPrecision(Precision::kHalf);
});

}  // namespace
}  // namespace mxnet
