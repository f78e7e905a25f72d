// Dense layers that quantize their data as it comes. An int8 value here is a real times
// 127 / maxabs, and a prepared weight is an ordinary row-major matrix.
#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/quantization/int8.h"
#include "operator/quantization/ranges.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr double kLevels = 127;

Value MaxAbsolute(Value data) {
  if (data.shape().size() == 0) return Full(*data.builder, {{1}, data.dtype()}, 0);
  return Reshape(Call("max", {Call("abs", {data})}), {1});
}

Value Quantize(Value data, Value maxabs) {
  return int8::Rescale({data, InverseOf(maxabs) * kLevels}, {DType::kInt8, -kLevels, kLevels});
}

// For the two operators that quantize their first input, if they have a second.
void InferPreparedShapes(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  InferRanges(shapes, 1);
}

void InferPreparedTypes(TypeInference& types) {
  types.SetInput(0, types.num_inputs() > 1 ? DType::kFloat32 : DType::kInt8);
  InferRanges(types, 1);
  types.SetOutput(0, DType::kInt8);
}

void ComposePrepared(CompositionCall& call) {
  call.Set(0, call.attrs.num_inputs() > 1 ? Quantize(call.input(0), call.input(1))
                                          : Call("_copy", {call.input(0)}));
}

struct PrepareWeightParams {
  bool already_quantized;

  static void Declare(Fields<PrepareWeightParams>& fields) {
    fields.Optional("already_quantized", &PrepareWeightParams::already_quantized, "False",
                    "Whether the weight is int8 already, and comes without maxabs.");
  }
};

struct IntgemmParams {
  enum class Output : uint8_t { kFloat32, kInt32 };

  int64_t num_hidden;
  bool no_bias;
  bool flatten;
  Output out_type;

  static void Declare(Fields<IntgemmParams>& fields) {
    fields.Required("num_hidden", &IntgemmParams::num_hidden, "The number of outputs.");
    fields.Optional("no_bias", &IntgemmParams::no_bias, "False", "Whether to leave out the bias.");
    fields.Optional("flatten", &IntgemmParams::flatten, "True",
                    "Whether to join all the axes after the first, or else to use only the last.");
    fields.Choice("out_type", &IntgemmParams::out_type, {"float32", "int32"}, "float32",
                  "The dtype of the result and the bias. int32 takes no scaling.");
  }
  void Check() const {
    Require(num_hidden > 0, "num_hidden is ", num_hidden, "; expected at least 1");
  }

  bool is_scaled() const { return out_type == Output::kFloat32; }
  int bias_input() const { return is_scaled() ? 3 : 2; }
  Attrs AsFullyConnected() const {
    return {{"num_hidden", num_hidden}, {"no_bias", true}, {"flatten", flatten}};
  }
};

int CountInputs(const OpAttrs& attrs) {
  const auto& params = attrs.params<IntgemmParams>();
  return params.bias_input() + (params.no_bias ? 0 : 1);
}

std::string InputName(const OpAttrs& attrs, int index) {
  const bool is_bias = index == attrs.params<IntgemmParams>().bias_input();
  return std::string(is_bias ? "bias" : attrs.op().inputs[index].name);
}

void InferProductShapes(ShapeInference& shapes) {
  const auto& params = shapes.params<IntgemmParams>();
  InferShapeAs(shapes, "FullyConnected", params.AsFullyConnected());
  if (params.is_scaled()) shapes.SetInput(2, {1});
  if (!params.no_bias) shapes.SetInput(params.bias_input(), {params.num_hidden});
}

void InferProductTypes(TypeInference& types) {
  const DType data = types.input(0);
  Require(data == DType::kUnknown || data == DType::kFloat32 || data == DType::kInt8,
          "data has dtype ", data, "; expected float32 or int8");
  types.SetInput(1, DType::kInt8);
  const DType result = types.params<IntgemmParams>().is_scaled() ? DType::kFloat32 : DType::kInt32;
  for (int i = 2; i < types.num_inputs(); ++i) types.SetInput(i, result);
  types.SetOutput(0, result);
}

void ComposeProduct(CompositionCall& call) {
  const auto& params = call.params<IntgemmParams>();
  const Value weight = call.input(1);
  const Value bias = params.no_bias ? Value() : call.input(params.bias_input());
  Value data = call.input(0);
  const Value maxabs = data.dtype() == DType::kFloat32 ? MaxAbsolute(data) : Value();
  if (maxabs) data = Quantize(data, maxabs);
  if (params.is_scaled()) {
    Dims rows = call.output_spec().shape.dims();
    rows.back() = weight.shape()[1];
    const Value scale = maxabs ? call.input(2) * maxabs / kLevels : call.input(2);
    call.Set(0, int8::Dense({Reshape(data, rows), weight, scale, bias}, {}));
    return;
  }
  // The 8-bit kernels end in float32, which would round a sum above 2^24.
  const Value sums =
      Cast(Call("FullyConnected", {Cast(data, DType::kFloat64), Cast(weight, DType::kFloat64)},
                params.AsFullyConnected()),
           DType::kInt32);
  call.Set(0, bias ? sums + bias : sums);
}

const OperatorFamily kFamily([] {
  const InputInfo maxabs = {"maxabs", "The magnitude that becomes 127, of shape (1,)."};

  Register("_contrib_intgemm_maxabsolute", "The largest magnitude in an array, of shape (1,).")
      .Aliases({"_npx_intgemm_maxabsolute"})
      .Inputs({{"data", "The float32 values."}})
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, {1}); })
      .InferType([](TypeInference& types) {
        types.SetInput(0, DType::kFloat32);
        types.SetOutput(0, DType::kFloat32);
      })
      .Compose([](CompositionCall& call) { call.Set(0, MaxAbsolute(call.input(0))); })
      .StopGradient()
      .MixedPrecision(Precision::kSingle);

  Register("_contrib_intgemm_prepare_data",
           "data * 127 / maxabs as int8, rounded to even and kept from -127 to 127.")
      .Aliases({"_npx_intgemm_prepare_data"})
      .Inputs({{"data", "The float32 values."}, maxabs})
      .InferShape(InferPreparedShapes)
      .InferType(InferPreparedTypes)
      .Compose(ComposePrepared)
      .MixedPrecision(Precision::kSingle);

  Register<PrepareWeightParams>("_contrib_intgemm_prepare_weight",
                                "A weight for intgemm_fully_connected, quantized as by "
                                "intgemm_prepare_data. It stays row-major on every processor.")
      .Aliases({"_npx_intgemm_prepare_weight"})
      .Inputs({{"weight", "Of shape (outputs, inputs)."}, maxabs},
              [](const OpAttrs& attrs) {
                return attrs.params<PrepareWeightParams>().already_quantized ? 1 : 2;
              })
      .InferShape(InferPreparedShapes)
      .InferType(InferPreparedTypes)
      .Compose(ComposePrepared)
      .MixedPrecision(Precision::kSingle);

  Register("_contrib_intgemm_take_weight", "Some rows of a prepared weight, as another.")
      .Aliases({"_npx_intgemm_take_weight"})
      .Inputs({{"weight", "From intgemm_prepare_weight."}, {"indices", "A vector of int32."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetInput(0, Shape::OfRank(2));
        shapes.SetInput(1, Shape::OfRank(1));
        shapes.SetOutput(0, {shapes.input(1)[0], shapes.input(0)[1]});
      })
      .InferType([](TypeInference& types) {
        types.SetInput(0, DType::kInt8);
        types.SetInput(1, DType::kInt32);
        types.SetOutput(0, DType::kInt8);
      })
      .Compose([](CompositionCall& call) {
        call.Set(0, Call("take", {call.input(0), call.input(1)}, {{"mode", "raise"}}));
      });

  Register<IntgemmParams>("_contrib_intgemm_fully_connected",
                          "data times the transposed weight in 8 bits, times scaling, plus bias.")
      .Aliases({"_npx_intgemm_fully_connected"})
      .Inputs({{"data",
                "int8, or float32, which is quantized by its largest magnitude. A float32 result "
                "is scaled back."},
               {"weight", "From intgemm_prepare_weight."},
               {"scaling", "Of shape (1,): the weight's step, times that of int8 data."},
               {"bias", "One for each output."}},
              CountInputs)
      .Names(InputName, nullptr)
      .InferShape(InferProductShapes)
      .InferType(InferProductTypes)
      .Compose(ComposeProduct)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet
