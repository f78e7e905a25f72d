// A convolution is linear in its data and in its weight, so it and its two gradients are three
// views of one trilinear form. The gradients of each are the other two, to any order.
#include "operator/nn/convolution.h"

#include "kernel/cpu/convolution.h"
#include "operator/builder.h"
#include "operator/nn/convolution_params.h"
#include "operator/nn/tiled_convolution.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr std::string_view kForward = "_convolution";
constexpr std::string_view kDataGradient = "_convolution_data_gradient";
constexpr std::string_view kWeightGradient = "_convolution_weight_gradient";

struct Operands {
  Shape data;
  Shape weight;
  Shape output;
};

// Any of the three operators' inputs give the batch size and the number of channels.
Operands OperandsOf(const CoreParams& params, int64_t batch, int64_t channels) {
  const ImageShape data = {batch, channels, params.image};
  return {data.Joined(params.channels_last),
          params.WeightShape(channels, params.weight_channels_last),
          params.OutputOf(data).Joined(params.channels_last)};
}

ImageShape ImagesIn(const ShapeInference& shapes, int input, bool channels_last) {
  return ImageShape::Of(shapes.attrs.input_name(input), shapes.input(input),
                        shapes.params<CoreParams>().rank(), channels_last);
}

void InferForwardShape(ShapeInference& shapes) {
  const auto& params = shapes.params<CoreParams>();
  const ImageShape data = ImagesIn(shapes, 0, params.channels_last);
  const Operands operands = OperandsOf(params, data.count, data.channels);
  shapes.SetInput(0, operands.data);
  shapes.SetInput(1, operands.weight);
  if (!params.no_bias) shapes.SetInput(2, {params.num_filter});
  shapes.SetOutput(0, operands.output);
}

void InferDataGradientShape(ShapeInference& shapes) {
  const auto& params = shapes.params<CoreParams>();
  Require(params.no_bias, "no_bias is False, but there is no bias to add");
  const int64_t per_group = ImagesIn(shapes, 1, params.weight_channels_last).channels;
  const Operands operands = OperandsOf(params, ImagesIn(shapes, 0, params.channels_last).count,
                                       Shape{per_group, params.num_group}.size());
  shapes.SetInput(0, operands.output);
  shapes.SetInput(1, operands.weight);
  shapes.SetOutput(0, operands.data);
}

void InferWeightGradientShape(ShapeInference& shapes) {
  const auto& params = shapes.params<CoreParams>();
  const ImageShape data = ImagesIn(shapes, 0, params.channels_last);
  const Operands operands = OperandsOf(params, data.count, data.channels);
  shapes.SetInput(0, operands.data);
  shapes.SetInput(1, operands.output);
  shapes.SetOutput(0, operands.weight);
  if (!params.no_bias) shapes.SetOutput(1, {params.num_filter});
}

// Another of the three operators, for the same convolution.
Values CallSibling(const OpAttrs& attrs, std::string_view name, const Values& inputs,
                   bool with_bias = false) {
  return CallAll(name, inputs, With(attrs.text(), {{"no_bias", !with_bias}}));
}

// The shape in which a bias broadcasts to the output.
Shape BiasShape(const CoreParams& params) {
  return ImageShape{1, params.num_filter, Dims(params.rank(), 1)}.Joined(params.channels_last);
}

void ForwardGradient(GradientCall& call) {
  const auto& params = call.params<CoreParams>();
  const bool needs_bias = !params.no_bias && call.needs(2);
  if (call.needs(0)) {
    call.Set(0, CallSibling(call.attrs, kDataGradient, {call.grad(), call.input(1)})[0]);
  }
  if (call.needs(1)) {
    const Values grads =
        CallSibling(call.attrs, kWeightGradient, {call.input(0), call.grad()}, needs_bias);
    call.Set(1, grads[0]);
    if (needs_bias) call.Set(2, grads[1]);
  } else if (needs_bias) {
    call.Set(2, Reshape(SumTo(call.grad(), BiasShape(params)), {params.num_filter}));
  }
}

void DataGradientGradient(GradientCall& call) {
  if (call.needs(0))
    call.Set(0, CallSibling(call.attrs, kForward, {call.grad(), call.input(1)})[0]);
  if (call.needs(1)) {
    call.Set(1, CallSibling(call.attrs, kWeightGradient, {call.grad(), call.input(0)})[0]);
  }
}

void WeightGradientGradient(GradientCall& call) {
  if (call.needs(0)) {
    call.Set(0, CallSibling(call.attrs, kDataGradient, {call.input(1), call.grad()})[0]);
  }
  if (call.needs(1)) {
    const bool with_bias = !call.params<CoreParams>().no_bias;
    Values inputs = {call.input(0), call.grad()};
    if (with_bias) inputs.push_back(call.grad(1));
    call.Set(1, CallSibling(call.attrs, kForward, inputs, with_bias)[0]);
  }
}

// The weight stays as it is, so that a back end can tell that it has packed it before.
bool ImagesChannelsLast(ChannelsLastCall& call) {
  if (call.params<CoreParams>().channels_last) return false;
  Values inputs = {call.channels_last_input(0)};
  for (int i = 1; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.input(i));
  call.SetChannelsLast(
      0, Call(call.attrs.op().name, inputs, With(call.attrs.text(), {{"channels_last", true}})));
  return true;
}

OpDefinition RegisterCore(std::string_view name, std::string_view doc) {
  return Register<CoreParams>(name, doc)
      .InferType(SameFloatTypes)
      .WidenHalves()
      .ResourceRequest(NeedsScratch);
}

const OperatorFamily kFamily([] {
  RegisterCore(kForward, "A convolution whose images and weight each have a layout of their own.")
      .Inputs({{"data", "The images."}, {"weight", "The filters."}, {"bias", "One per filter."}},
              [](const OpAttrs& attrs) { return attrs.params<CoreParams>().no_bias ? 2 : 3; })
      .InferShape(InferForwardShape)
      .Compute([](const KernelCall& call) {
        const auto inputs = call.inputs;
        cpu::Convolve(ConvolutionOf(call.attrs, inputs[0].shape), inputs[0], inputs[1],
                      inputs.size() > 2 ? &inputs[2] : nullptr, call.outputs[0], call.scratch);
      })
      .Work([](const Signature& call) {
        return WorkOf(ConvolutionOf(call.attrs, call.inputs[0].shape));
      })
      .ComputeEx(SuitsTiledForward, TiledForward)
      .Gradient({.inputs = {0, 1}}, ForwardGradient)
      .ChannelsLast(ImagesChannelsLast);

  RegisterCore(kDataGradient, "The gradient of _convolution for its data.")
      .Inputs({{"grad", "The gradient of the output."}, {"weight", "The filters."}})
      .InferShape(InferDataGradientShape)
      .Compute([](const KernelCall& call) {
        cpu::ConvolutionDataGradient(ConvolutionOf(call.attrs, call.outputs[0].shape),
                                     call.inputs[0], call.inputs[1], call.outputs[0], call.scratch);
      })
      .Work([](const Signature& call) {
        return WorkOf(ConvolutionOf(call.attrs, call.outputs[0].shape));
      })
      .ComputeEx(SuitsTiledDataGradient, TiledDataGradient)
      .Gradient({.inputs = {0, 1}}, DataGradientGradient)
      .ChannelsLast(ImagesChannelsLast);

  RegisterCore(kWeightGradient, "The gradients of _convolution for its weight and its bias.")
      .Inputs({{"data", "The images."}, {"grad", "The gradient of the output."}})
      .Outputs({"weight", "bias"}, nullptr,
               [](const OpAttrs& attrs) { return attrs.params<CoreParams>().no_bias ? 1 : 2; })
      .InferShape(InferWeightGradientShape)
      .Compute([](const KernelCall& call) {
        const auto outputs = call.outputs;
        cpu::ConvolutionWeightGradient(ConvolutionOf(call.attrs, call.inputs[0].shape),
                                       call.inputs[0], call.inputs[1], outputs[0],
                                       outputs.size() > 1 ? &outputs[1] : nullptr, call.scratch);
      })
      .Work([](const Signature& call) {
        return WorkOf(ConvolutionOf(call.attrs, call.inputs[0].shape));
      })
      .ComputeEx(SuitsTiledWeightGradient, TiledWeightGradient)
      .Gradient({.inputs = {0, 1}}, WeightGradientGradient);
});

}  // namespace

Convolution ConvolutionOf(const OpAttrs& attrs, const Shape& data) {
  return attrs.params<CoreParams>().On(data);
}

int64_t WorkOf(const Convolution& convolution) {
  const int64_t depth = convolution.channels / convolution.groups * convolution.taps();
  return (convolution.batch * convolution.input_pixels() * convolution.channels) +
         (convolution.filters * depth) +
         (convolution.batch * convolution.output_pixels() * convolution.filters *
          (1 + (depth / 8)));
}

}  // namespace mxnet
