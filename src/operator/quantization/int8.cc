#include "operator/quantization/int8.h"

#include <algorithm>

#include "base/function_ref.h"
#include "kernel/cpu/int8/convolution.h"
#include "kernel/cpu/int8/rescale.h"
#include "operator/nn/convolution.h"
#include "operator/nn/convolution_params.h"
#include "operator/quantization/int8_convolution.h"
#include "operator/registry.h"
#include "operator/shorthands.h"

namespace mxnet {
namespace {

constexpr std::string_view kRescale = "_rescale";
constexpr std::string_view kConvolution = "_int8_convolution";

constexpr std::initializer_list<DType> kStored = {DType::kFloat32, DType::kUint8, DType::kInt8,
                                                  DType::kInt32};

void RequireOneOf(std::string_view name, DType dtype, std::initializer_list<DType> allowed) {
  if (dtype == DType::kUnknown || std::ranges::count(allowed, dtype) > 0) return;
  std::string names;
  for (const DType each : allowed) names += Text(names.empty() ? "" : " or ", each);
  Fail(name, " is ", dtype, "; expected ", names);
}

struct ResultParams {
  DType dtype;
  double low;
  double high;

  template <class Params>
  static void DeclareResult(Fields<Params>& fields) {
    fields.Optional("dtype", &ResultParams::dtype, "float32", "Or uint8, int8 or int32.");
    fields.Optional("low", &ResultParams::low, "-inf", "The lowest result.");
    fields.Optional("high", &ResultParams::high, "inf", "The highest result.");
  }
  void CheckResult() const {
    Require(dtype != DType::kUnknown, "dtype is missing");
    RequireOneOf("dtype", dtype, kStored);
    Require(low <= high, "low is ", low, "; expected at most high, which is ", high);
  }
  Bounds bounds() const { return {static_cast<float>(low), static_cast<float>(high)}; }
};

Attrs AttrsOf(const int8::Result& result) {
  return {{"dtype", result.dtype}, {"low", result.low}, {"high", result.high}};
}

// Values at `index`, and their factor after them.
void InferTermTypes(TypeInference& types, int index) {
  RequireOneOf(types.attrs.input_name(index), types.input(index), kStored);
  types.SetInput(index + 1, DType::kFloat32);
}

void InferTermShapes(ShapeInference& shapes, int index) {
  shapes.SetOutput(0, shapes.input(index));
  shapes.SetInput(index, shapes.output());
  shapes.SetInput(index + 1, {1});
}

struct RescaleParams : ResultParams {
  bool has_other;

  static void Declare(Fields<RescaleParams>& fields) {
    DeclareResult(fields);
    fields.Optional("has_other", &RescaleParams::has_other, "False", "Whether to add `other`.");
  }
  void Check() const { CheckResult(); }
};

void RescaleKernel(const KernelCall& call) {
  SmallVector<ScaledTensor, 2> terms;
  for (size_t i = 0; i < call.inputs.size(); i += 2) {
    terms.push_back({call.inputs[i], *call.inputs[i + 1].data<float>()});
  }
  cpu::Rescale(terms, call.params<RescaleParams>().bounds(), call.outputs[0]);
}

bool RescaleChannelsLast(ChannelsLastCall& call) {
  const int count = call.attrs.num_inputs();
  if (!call.is_channels_last(0) && !call.is_channels_last(count - 2)) return false;
  Values inputs;
  for (int i = 0; i < count; ++i) {
    inputs.push_back(i % 2 == 0 ? call.channels_last_input(i) : call.input(i));
  }
  call.SetChannelsLast(0, Call(kRescale, inputs, call.attrs.text()));
  return true;
}

enum Place : uint8_t { kData, kWeight, kScale, kShift, kResidual, kResidualFactor };

struct LayerParams : FilterParams, ResultParams {
  bool channels_last;
  bool weight_channels_last;
  bool has_residual;

  static void Declare(Fields<LayerParams>& fields) {
    DeclareWindow(fields);
    DeclareFilters(fields);
    DeclareResult(fields);
    fields.Optional("channels_last", &LayerParams::channels_last, "False",
                    "Whether the images have their channels last.");
    fields.Optional("weight_channels_last", &LayerParams::weight_channels_last, "False",
                    "Whether the weight has its channels last.");
    fields.Optional("has_residual", &LayerParams::has_residual, "False", "Whether to add one.");
  }
  void Check() const {
    FilterParams::Check();
    CheckResult();
  }

  ImageShape Split(const Shape& data) const {
    return ImageShape::Of("data", data, rank(), channels_last);
  }
  Convolution On(const Shape& data) const {
    Convolution convolution = Over(Split(data));
    convolution.channels_last = channels_last;
    convolution.weight_channels_last = weight_channels_last;
    return convolution;
  }
};

void InferLayerShapes(ShapeInference& shapes) {
  const auto& params = shapes.params<LayerParams>();
  const ImageShape data = params.Split(shapes.input(kData));
  shapes.SetInput(kWeight, params.WeightShape(data.channels, params.weight_channels_last));
  shapes.SetInput(kScale, {params.num_filter});
  shapes.SetInput(kShift, {params.num_filter});
  shapes.SetOutput(0, params.OutputOf(data).Joined(params.channels_last));
  if (params.has_residual) InferTermShapes(shapes, kResidual);
}

void InferLayerTypes(TypeInference& types) {
  const auto& params = types.params<LayerParams>();
  RequireOneOf("data", types.input(kData), {DType::kUint8, DType::kInt8});
  RequireOneOf("weight", types.input(kWeight), {DType::kInt8, DType::kFloat32});
  types.SetInput(kScale, DType::kFloat32);
  types.SetInput(kShift, DType::kFloat32);
  if (params.has_residual) InferTermTypes(types, kResidual);
  types.SetOutput(0, params.dtype);
}

// The kernels take only channels-last images.
Value CallChannelsLast(const OpAttrs& attrs, FunctionRef<Value(int)> input,
                       FunctionRef<Value(int)> channels_last_input) {
  Values inputs;
  for (int i = 0; i < attrs.num_inputs(); ++i) {
    inputs.push_back(i == kData || i == kResidual ? channels_last_input(i) : input(i));
  }
  return Call("_int8_convolution_last", inputs, With(attrs.text(), {{"channels_last", true}}));
}

void ComposeLayer(CompositionCall& call) {
  const int last = call.input(kData).shape().rank() - 1;
  const int channels = call.params<LayerParams>().channels_last ? last : 1;
  const Value result = CallChannelsLast(
      call.attrs, [&](int i) { return call.input(i); },
      [&](int i) { return MoveAxis(call.input(i), channels, last); });
  call.Set(0, MoveAxis(result, last, channels));
}

bool LayerChannelsLast(ChannelsLastCall& call) {
  if (call.params<LayerParams>().channels_last) return false;
  call.SetChannelsLast(0, CallChannelsLast(
                              call.attrs, [&](int i) { return call.input(i); },
                              [&](int i) { return call.channels_last_input(i); }));
  return true;
}

OpDefinition RegisterLayer(std::string_view name, std::string_view doc) {
  return Register<LayerParams>(name, doc)
      .Inputs({{"data", "The images, in uint8 or int8."},
               {"weight", "The filters, in int8, or in float32 to be quantized one by one."},
               {"scale", "Multiplies each filter's sums."},
               {"shift", "Is then added to them."},
               {"residual", "Is added too, times its factor."},
               {"residual_factor", "One element."}},
              [](const OpAttrs& attrs) { return attrs.params<LayerParams>().has_residual ? 6 : 4; })
      .InferShape(InferLayerShapes)
      .InferType(InferLayerTypes)
      .StopGradient()
      .MixedPrecision(Precision::kAsGiven);
}

const OperatorFamily kFamily([] {
  Register<RescaleParams>(kRescale, "data * factor + other * other_factor, clamped and rounded.")
      .Inputs({{"data", "In float32, uint8, int8 or int32."},
               {"factor", "One element."},
               {"other", "Of the same shape, in any of those dtypes."},
               {"other_factor", "One element."}},
              [](const OpAttrs& attrs) { return attrs.params<RescaleParams>().has_other ? 4 : 2; })
      .InferShape([](ShapeInference& shapes) {
        for (int i = 0; i < shapes.num_inputs(); i += 2) InferTermShapes(shapes, i);
      })
      .InferType([](TypeInference& types) {
        for (int i = 0; i < types.num_inputs(); i += 2) InferTermTypes(types, i);
        types.SetOutput(0, types.params<RescaleParams>().dtype);
      })
      .Compute(RescaleKernel)
      .InplaceOption({0, 2})
      .ChannelsLast(RescaleChannelsLast)
      .StopGradient()
      .MixedPrecision(Precision::kAsGiven);

  RegisterLayer(kConvolution, "A convolution of 8-bit images, then scaled, shifted and rounded.")
      .Compose(ComposeLayer)
      .ChannelsLast(LayerChannelsLast);

  RegisterLayer("_int8_convolution_last", "_int8_convolution, of channels-last images alone.")
      .InferShape([](ShapeInference& shapes) {
        Require(shapes.params<LayerParams>().channels_last, "expected channels_last=True");
        InferLayerShapes(shapes);
      })
      .Compute([](const KernelCall& call) { cpu::Convolve(Int8ConvolutionOf(call), call.scratch); })
      .ResourceRequest(NeedsScratch)
      .InplaceOption({kResidual})
      .Work([](const Signature& call) {
        return WorkOf(call.params<LayerParams>().On(call.inputs[kData].shape)) / 2;
      });
});

Value OneElement(Value factor) { return Reshape(factor, {1}); }

Value ApplyLayer(const int8::Layer& layer, Attrs attrs, const int8::Result& result) {
  const Shape filters = {layer.weight.shape()[0]};
  const auto per_filter = [&](Value value) {
    return BroadcastTo(Reshape(value, {value.shape().size()}), filters);
  };
  Values inputs = {layer.data, layer.weight, per_filter(layer.scale),
                   layer.shift ? per_filter(layer.shift)
                               : Full(*layer.data.builder, {filters, DType::kFloat32}, 0)};
  if (layer.residual.values) {
    inputs.push_back(layer.residual.values);
    inputs.push_back(OneElement(layer.residual.factor));
    attrs.emplace_back("has_residual", true);
  }
  return Call(kConvolution, inputs, With(attrs, AttrsOf(result)));
}

}  // namespace

Int8Convolution Int8ConvolutionOf(const KernelCall& call) {
  const auto& params = call.params<LayerParams>();
  const auto inputs = call.inputs;
  std::optional<ScaledTensor> residual;
  if (params.has_residual) residual = {inputs[kResidual], *inputs[kResidualFactor].data<float>()};
  return {.shape = params.On(inputs[kData].shape),
          .data = inputs[kData],
          .weight = inputs[kWeight],
          .scale = inputs[kScale].data<float>(),
          .shift = inputs[kShift].data<float>(),
          .residual = residual,
          .bounds = params.bounds(),
          .output = call.outputs[0]};
}

namespace int8 {

Value Rescale(const Scaled& term, const Result& result) {
  return Call(kRescale, {term.values, OneElement(term.factor)}, AttrsOf(result));
}

Value Rescale(const Scaled& term, const Scaled& other, const Result& result) {
  return Call(kRescale,
              {term.values, OneElement(term.factor), other.values, OneElement(other.factor)},
              With(AttrsOf(result), {{"has_other", true}}));
}

Value Convolve(const Layer& layer, const Attrs& window, const Result& result) {
  Attrs attrs;
  for (const Attr& attr : window) {
    for (const char* key : {"kernel", "stride", "dilate", "pad", "num_filter", "num_group"}) {
      if (attr.key == key) attrs.push_back(attr);
    }
    if (attr.key == "layout" && attr.value.ends_with('C')) {
      attrs.emplace_back("channels_last", true);
      attrs.emplace_back("weight_channels_last", true);
    }
  }
  return ApplyLayer(layer, std::move(attrs), result);
}

// The rows are the pixels of one line.
Value Dense(const Layer& layer, const Result& result) {
  const int64_t filters = layer.weight.shape()[0];
  const int64_t depth = layer.weight.shape()[1];
  Dims sizes = layer.data.shape().dims();
  sizes.pop_back();
  const int64_t rows = Shape(sizes).size();
  sizes.push_back(filters);
  if (rows == 0) return Full(*layer.data.builder, {Shape(sizes), result.dtype}, 0);

  Layer line = layer;
  line.data = Reshape(layer.data, {1, rows, depth});
  line.weight = Reshape(layer.weight, {filters, depth, 1});
  if (layer.residual.values) {
    line.residual.values = Reshape(layer.residual.values, {1, rows, filters});
  }
  const Attrs attrs = {{"kernel", Dims{1}}, {"num_filter", filters}, {"channels_last", true}};
  return Reshape(ApplyLayer(line, attrs, result), Shape(sizes));
}

}  // namespace int8
}  // namespace mxnet
