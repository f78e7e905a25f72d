// The quantized variants of network layers, each of which has its original's parameters and shapes.
#include <algorithm>

#include "operator/nn/batch_norm_params.h"
#include "operator/parameter_text.h"
#include "operator/quantization/int8.h"
#include "operator/quantization/ranges.h"
#include "operator/shorthands.h"
#include "operator/variant.h"

namespace mxnet {
namespace {

constexpr InputInfo kData = {"data", "The quantized values, in int8 or uint8."};
constexpr InputInfo kMinData = {"min_data", "The lower end of the data's range."};
constexpr InputInfo kMaxData = {"max_data", "Its upper end."};
constexpr InputInfo kWeight = {"weight", "The quantized weight, in int8."};
constexpr InputInfo kMinWeight = {"min_weight", "The lower end of the weight's range."};
constexpr InputInfo kMaxWeight = {"max_weight", "Its upper end."};

OpDefinition RegisterLayer(std::string_view name, std::string_view original, std::string_view doc) {
  return GivesQuantized(OpDefinition(AddVariant(name, doc, original)));
}

bool IsOn(const OpAttrs& attrs, std::string_view key) {
  bool is_on = false;
  return ParseValue(TextOf(attrs, key), is_on) && is_on;
}

// The data keeps its dtype and its range.
OpDefinition KeepsRange(OpDefinition definition) {
  return definition.Inputs({kData, kMinData, kMaxData}).InferType([](TypeInference& types) {
    types.SetOutput(0, types.input(0));
    types.SetInput(0, types.output());
    RequireEightBits(types, 0);
    InferRanges(types, 1);
  });
}

// A weighted sum takes the data, the weight and any bias, and then a range for each.
int CountOperands(const OpAttrs& attrs) { return IsOn(attrs, "no_bias") ? 2 : 3; }

std::string NameWeightedInput(const OpAttrs& attrs, int index) {
  const int count = CountOperands(attrs);
  return std::string(attrs.op().inputs[index < count ? index : index + 3 - count].name);
}

OpDefinition SumsProducts(OpDefinition definition) {
  return definition
      .Inputs({kData,
               kWeight,
               {"bias", "The quantized bias, in int8."},
               kMinData,
               kMaxData,
               kMinWeight,
               kMaxWeight,
               {"min_bias", "The lower end of the bias's range."},
               {"max_bias", "Its upper end."}},
              [](const OpAttrs& attrs) { return 3 * CountOperands(attrs); })
      .Names(NameWeightedInput, nullptr)
      .InferType([](TypeInference& types) {
        const int count = CountOperands(types.attrs);
        RequireEightBits(types, 0);
        for (int i = 1; i < count; ++i) types.SetInput(i, DType::kInt8);
        types.SetOutput(0, DType::kInt32);
        InferRanges(types, count);
      });
}

struct WeightedSum {
  int8::Layer layer;
  Range range;  // Of the int32 result.
};

WeightedSum WeightedSumOf(const CompositionCall& call) {
  const int count = CountOperands(call.attrs);
  const auto step_of = [&](int i) {
    return StepOf(InputRange(call, count + (2 * i)), call.input(i).dtype());
  };
  int8::Layer layer = {.data = call.input(0), .weight = call.input(1), .scale = {}};
  const Value product_step = step_of(0) * step_of(1);
  Value step = product_step;
  if (count == 3) {
    // Data that is all zeros, or nearly, has a step in which the bias would overflow int32.
    const Value bias_step = step_of(2);
    step = Call("_maximum", {step, bias_step * 0x1p-23});
    layer.shift = Cast(call.input(2), DType::kFloat32) * RatioOf(bias_step, step);
  }
  layer.scale = RatioOf(product_step, step);
  return {layer, RangeOfProducts(step, layer.data.dtype(), DType::kInt8)};
}

void ComposeConvolution(CompositionCall& call) {
  const auto [layer, range] = WeightedSumOf(call);
  SetQuantized(call, int8::Convolve(layer, call.attrs.text(), {.dtype = DType::kInt32}), range);
}

void ComposeDense(CompositionCall& call) {
  auto [layer, range] = WeightedSumOf(call);
  Dims rows = call.output_spec().shape.dims();
  rows.back() = layer.weight.shape()[1];
  layer.data = Reshape(layer.data, rows);
  SetQuantized(call, int8::Dense(layer, {.dtype = DType::kInt32}), range);
}

enum NormInput : uint8_t { kGamma = 1, kBeta, kMean, kVariance, kNormRange };

CalibrationParams CalibrationOf(const BatchNormParams& params) {
  return {params.min_calib_range, params.max_calib_range};
}

void InferBatchNormShapes(ShapeInference& shapes) {
  const auto& params = shapes.params<BatchNormParams>();
  Require(!params.output_mean_var, "output_mean_var is True; the other outputs are the range");
  CalibrationOf(params).Check();
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  InferRanges(shapes, kNormRange);
  const Shape& data = shapes.input(0);
  if (!data.has_rank()) return;
  for (int i = kGamma; i < kNormRange; ++i) {
    shapes.SetInput(i, {data[NormalizeAxis(params.axis, data.rank())]});
  }
}

// data * scale + shift along an axis. As a depthwise convolution, that is one pass over 8-bit data.
Value ScaleChannels(Value data, int axis, Value scale, Value shift, DType dtype) {
  const Shape& shape = data.shape();
  if (shape.size() == 0) return Full(*data.builder, {shape, dtype}, 0);
  const int64_t channels = shape[axis];
  if (axis != 1 || shape.rank() < 3 || shape.rank() > 5) {
    data = Reshape(data, {shape.Size(0, axis), channels, shape.Size(axis + 1, shape.rank())});
  }
  Dims filters(data.shape().rank(), 1);
  filters[0] = channels;
  const Value ones = Full(*data.builder, {filters, DType::kInt8}, 1);
  const Attrs window = {
      {"kernel", Dims(filters.size() - 2, 1)}, {"num_filter", channels}, {"num_group", channels}};
  return Reshape(int8::Convolve({data, ones, scale, shift}, window, {.dtype = dtype}), shape);
}

void ComposeBatchNorm(CompositionCall& call) {
  const auto& params = call.params<BatchNormParams>();
  const Value data = call.input(0);
  const int axis = NormalizeAxis(params.axis, data.shape().rank());
  Value scale = Call("rsqrt", {call.input(kVariance) + params.eps});
  if (!params.fix_gamma) scale = scale * call.input(kGamma);
  const Value shift = call.input(kBeta) - (call.input(kMean) * scale);
  scale = scale * StepOf(InputRange(call, kNormRange), data.dtype());

  if (const CalibrationParams calibration = CalibrationOf(params); calibration.is_calibrated()) {
    const Range range = calibration.CalibratedRange(call.builder());
    const Value inverse = InverseOf(StepOf(range, DType::kInt8));
    SetQuantized(call, ScaleChannels(data, axis, scale * inverse, shift * inverse, DType::kInt8),
                 range);
    return;
  }
  const Values results =
      CallAll("_contrib_quantize_v2", {ScaleChannels(data, axis, scale, shift, DType::kFloat32)});
  SetQuantized(call, results[0], {results[1], results[2]});
}

void AddRnn() {
  Op& op = AddVariant("_contrib_quantized_rnn",
                      "An LSTM on the results of quantize_asym. It computes in float32.", "RNN");
  // MXNet's graphs mark the node so.
  op.take_other_keys = [](void* /*params*/, const Attrs& others) {
    for (const Attr& attr : others) {
      Require(attr.key == "quantized", "there is no parameter '", attr.key, "'");
    }
  };
  OpDefinition(op)
      .Inputs({{"data", "The batch in uint8, of shape (time, batch, features)."},
               {"parameters", "As RNN takes them, in float32."},
               {"state", "The first states."},
               {"state_cell", "The first cells."},
               {"data_scale", "What the reals were multiplied by."},
               {"data_shift", "What was then added to them."}})
      .Outputs({"output", "state_output", "statecell_ouput"},  // As MXNet spells it.
               nullptr, [](const OpAttrs& attrs) { return IsOn(attrs, "state_outputs") ? 3 : 1; })
      .InferShape([](ShapeInference& shapes) {
        const std::string_view mode = TextOf(shapes.attrs, "mode");
        Require(mode == "lstm", "mode is '", mode, "'; expected 'lstm'");
        Require(!IsOn(shapes.attrs, "use_sequence_length"),
                "use_sequence_length is True, but there is no input for the lengths");
        InferAsOriginal(shapes, "RNN");
        for (const int i : {4, 5}) shapes.SetInput(i, {1});
      })
      .InferType([](TypeInference& types) {
        types.SetInput(0, DType::kUint8);
        types.SetOutput(0, DType::kFloat32);
        InferRanges(types, 1);
      })
      .Compose([](CompositionCall& call) {
        const Value reals = (Cast(call.input(0), DType::kFloat32) - call.input(5)) / call.input(4);
        const Values results = CallAll("RNN", {reals, call.input(1), call.input(2), call.input(3)},
                                       Without(call.attrs.text(), "quantized"));
        for (int i = 0; i < call.attrs.num_outputs(); ++i) call.Set(i, results[i]);
      })
      .MixedPrecision(Precision::kAsGiven);
}

const KernelFamily kFamily([] {
  KeepsRange(RegisterLayer("_contrib_quantized_act", "Activation",
                           "The activation 'relu' of quantized values, which keep their range."))
      .InferShape([](ShapeInference& shapes) {
        const std::string_view type = TextOf(shapes.attrs, "act_type");
        Require(type == "relu", "act_type is '", type, "'; expected 'relu'");
        InferAsOriginal(shapes, "Activation");
        InferRanges(shapes, 1);
      })
      .Compose([](CompositionCall& call) {
        const Value data = call.input(0);
        const bool is_signed = data.dtype() == DType::kInt8;
        SetQuantized(call, is_signed ? Call("relu", {data}) : data, InputRange(call, 1));
      });

  KeepsRange(RegisterLayer("_contrib_quantized_flatten", "Flatten",
                           "Flatten, for quantized values, which keep their range."))
      .InferShape([](ShapeInference& shapes) {
        InferAsOriginal(shapes, "Flatten");
        InferRanges(shapes, 1);
      })
      .Compose([](CompositionCall& call) {
        SetQuantized(call, Reshape(call.input(0), call.output_spec().shape), InputRange(call, 1));
      });

  KeepsRange(RegisterLayer("_contrib_quantized_pooling", "Pooling",
                           "Pooling 'max' or 'avg' of quantized values, which keep their range."))
      .InferShape([](ShapeInference& shapes) {
        const std::string_view type = TextOf(shapes.attrs, "pool_type");
        Require(type == "max" || type == "avg", "pool_type is '", type,
                "'; expected 'max' or 'avg'");
        InferAsOriginal(shapes, "Pooling");
        InferRanges(shapes, 1);
      })
      .Compose([](CompositionCall& call) {
        SetQuantized(call, int8::Pool(call.input(0), call.attrs.text()), InputRange(call, 1));
      });

  SumsProducts(
      RegisterLayer("_contrib_quantized_conv", "Convolution",
                    "Convolution of quantized values. Returns int32 sums and their range."))
      .InferShape([](ShapeInference& shapes) {
        InferAsOriginal(shapes, "Convolution");
        InferRanges(shapes, CountOperands(shapes.attrs));
      })
      .Compose(ComposeConvolution);

  SumsProducts(
      RegisterLayer("_contrib_quantized_fully_connected", "FullyConnected",
                    "FullyConnected, for quantized values. Returns int32 sums and their range."))
      .InferShape([](ShapeInference& shapes) {
        InferAsOriginal(shapes, "FullyConnected");
        InferRanges(shapes, CountOperands(shapes.attrs));
      })
      .Compose(ComposeDense);

  RegisterLayer("_contrib_quantized_batch_norm", "BatchNorm",
                "BatchNorm of quantized values, always by the moving statistics. Returns int8, in "
                "the calibrated range or else the one that the results fill.")
      .Inputs({kData,
               {"gamma", "The scale of each channel."},
               {"beta", "The offset of each channel."},
               {"moving_mean", "The running mean."},
               {"moving_var", "The running variance."},
               kMinData,
               kMaxData})
      .InferShape(InferBatchNormShapes)
      .InferType([](TypeInference& types) {
        RequireEightBits(types, 0);
        types.SetOutput(0, DType::kInt8);
        InferRanges(types, kGamma);
      })
      .Compose(ComposeBatchNorm)
      // They never change, but are auxiliary states, as in the model that was quantized.
      .MutateInputsInTraining([](const OpAttrs&) { return Indices{kMean, kVariance}; });

  RegisterLayer("_contrib_quantized_embedding", "Embedding",
                "Looks up the rows of a quantized table, which keep its range.")
      .Inputs({{"data", "The indices."}, kWeight, kMinWeight, kMaxWeight})
      .InferShape([](ShapeInference& shapes) {
        InferAsOriginal(shapes, "Embedding");
        InferRanges(shapes, 2);
      })
      .InferType([](TypeInference& types) {
        types.SetInput(1, DType::kInt8);
        types.SetOutput(0, DType::kInt8);
        InferRanges(types, 2);
      })
      .Compose([](CompositionCall& call) {
        SetQuantized(call, Call("Embedding", {call.input(0), call.input(1)}, call.attrs.text()),
                     InputRange(call, 2));
      });

  AddRnn();
});

}  // namespace
}  // namespace mxnet
