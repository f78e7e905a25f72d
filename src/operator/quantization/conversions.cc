// Between reals and integers, and between integers of different widths.
#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "base/parallel.h"
#include "operator/quantization/int8.h"
#include "operator/quantization/ranges.h"

namespace mxnet {
namespace {

constexpr std::string_view kFiniteRange = "_finite_range";

template <class T>
void FindFiniteRange(const KernelCall& call) {
  constexpr float kMost = std::numeric_limits<float>::max();
  const T* data = call.inputs[0].data<T>();
  float min = kMost;
  float max = -kMost;
  std::mutex mutex;
  ParallelFor(call.inputs[0].size(), 1, [&](int64_t begin, int64_t end) {
    float low = kMost;
    float high = -kMost;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int64_t i = begin; i < end; ++i) {
      const auto value = static_cast<float>(data[i]);
      const bool is_finite = std::abs(value) <= kMost;
      const float for_low = is_finite ? value : kMost;
      const float for_high = is_finite ? value : -kMost;
      low = for_low < low ? for_low : low;
      high = for_high > high ? for_high : high;
    }
    const std::scoped_lock lock(mutex);
    min = std::min(min, low);
    max = std::max(max, high);
  });
  *call.outputs[0].data<float>() = min <= max ? min : 0;
  *call.outputs[1].data<float>() = min <= max ? max : 0;
}

bool FiniteRangeChannelsLast(ChannelsLastCall& call) {
  if (!call.is_channels_last(0)) return false;
  const Values ends = CallAll(kFiniteRange, {call.channels_last_input(0)});
  for (int i = 0; i < 2; ++i) call.Set(i, ends[i]);
  return true;
}

// One stray infinity or NaN must not spoil the step of all the other values.
Range FiniteRange(Value data) {
  const Values ends = CallAll(kFiniteRange, {data});
  return {ends[0], ends[1]};
}

Range ExpectedRange(const CalibrationParams& params, Value data) {
  return params.is_calibrated() ? params.CalibratedRange(*data.builder) : FiniteRange(data);
}

struct CalibratedParams : CalibrationParams {
  enum class Type : uint8_t { kAuto, kInt8, kUint8 };

  Type out_type;

  static void Declare(Fields<CalibratedParams>& fields) {
    fields.Choice("out_type", &CalibratedParams::out_type, {"auto", "int8", "uint8"}, "int8",
                  "'auto' is uint8 for a calibrated range that is never negative, or else int8.");
    DeclareCalibration(fields);
  }

  DType dtype() const {
    if (out_type == Type::kAuto) return NarrowestDType();
    return out_type == Type::kInt8 ? DType::kInt8 : DType::kUint8;
  }
};

struct QuantizeParams {
  enum class Type : uint8_t { kInt8, kUint8 };

  Type out_type;

  static void Declare(Fields<QuantizeParams>& fields) {
    fields.Choice("out_type", &QuantizeParams::out_type, {"int8", "uint8"}, "uint8",
                  "The dtype of the result.");
  }
};

struct DequantizeParams {
  enum class Type : uint8_t { kFloat32 };

  Type out_type;

  static void Declare(Fields<DequantizeParams>& fields) {
    fields.Choice("out_type", &DequantizeParams::out_type, {"float32"}, "float32",
                  "The dtype of the result.");
  }
};

struct AsymmetricParams : CalibrationParams {
  static void Declare(Fields<AsymmetricParams>& fields) { DeclareCalibration(fields); }
};

void InferShapes(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  InferRanges(shapes, 1);
}

void InferFromReals(TypeInference& types, DType result) {
  const DType data = types.input(0);
  Require(data == DType::kUnknown || IsFloat(data), "data has dtype ", data,
          "; expected a floating-point one");
  types.SetOutput(0, result);
  InferRanges(types, 1);
}

// `levels` steps lead from zero to the end of the range.
void SetFromReals(CompositionCall& call, Value reals, const Range& range, double levels) {
  const DType dtype = call.output_spec().dtype;
  const Value magnitude = MagnitudeOf(range);
  SetQuantized(call, int8::Rescale({reals, InverseOf(magnitude / levels)}, {.dtype = dtype}),
               dtype == DType::kInt8 ? SymmetricRange(magnitude) : range);
}

void ComposeQuantize(CompositionCall& call) {
  SetFromReals(call, Cast(call.input(0), DType::kFloat32), InputRange(call, 1),
               WholeLevelsOf(call.output_spec().dtype));
}

bool IsEightBits(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUint8; }

void InferQuantizeV2Types(TypeInference& types) {
  const auto& params = types.params<CalibratedParams>();
  const DType data = types.input(0);
  if (!IsEightBits(data)) {
    InferFromReals(types, params.dtype());
    return;
  }
  types.SetOutput(0, params.out_type == CalibratedParams::Type::kAuto ? data : params.dtype());
  InferRanges(types, 1);
}

// 8-bit data is taken to be quantized already: to the calibrated range, or else with a step of 1.
void PassEightBits(CompositionCall& call) {
  const auto& params = call.params<CalibratedParams>();
  Value data = call.input(0);
  const double levels = LevelsOf(data.dtype());
  const Range range =
      params.is_calibrated()
          ? params.CalibratedRange(call.builder())
          : ConstantRange(call.builder(), data.dtype() == DType::kInt8 ? -levels : 0, levels);
  if (const DType dtype = call.output_spec().dtype; dtype != data.dtype()) {
    const Value factor = Full(call.builder(), {{1}, DType::kFloat32}, LevelsOf(dtype) / levels);
    data = int8::Rescale({data, factor}, {.dtype = dtype});
  }
  SetQuantized(call, data, range);
}

void ComposeQuantizeV2(CompositionCall& call) {
  if (IsEightBits(call.input(0).dtype())) {
    PassEightBits(call);
    return;
  }
  const Value reals = Cast(call.input(0), DType::kFloat32);
  SetFromReals(call, reals, ExpectedRange(call.params<CalibratedParams>(), reals),
               LevelsOf(call.output_spec().dtype));
}

void ComposeAsymmetric(CompositionCall& call) {
  const Value reals = Cast(call.input(0), DType::kFloat32);
  const Range range = ExpectedRange(call.params<AsymmetricParams>(), reals);
  // Any scale but 0 serves a range that is one point.
  Value scale = InverseOf((range.max - range.min) / WholeLevelsOf(DType::kUint8));
  scale = scale + Call("_equal_scalar", {scale}, {{"scalar", 0}});
  const Value lowest = Reshape(range.min, Dims(reals.shape().rank(), 1));
  call.Set(0, int8::Rescale({reals - lowest, scale}, {.dtype = DType::kUint8}));
  call.Set(1, scale);
  call.Set(2, -range.min * scale);
}

void ComposeRequantize(CompositionCall& call) {
  const auto& params = call.params<CalibratedParams>();
  const DType dtype = params.dtype();
  const Value step = StepOf(InputRange(call, 1), DType::kInt32);
  Value magnitude = MagnitudeOf(ExpectedRange(params, call.input(0)));
  if (!params.is_calibrated()) magnitude = magnitude * step;
  const Value factor = RatioOf(step * WholeLevelsOf(dtype), magnitude);
  const Value min = dtype == DType::kInt8 ? -magnitude : Full(call.builder(), magnitude.spec(), 0);
  SetQuantized(call, int8::Rescale({call.input(0), factor}, {.dtype = dtype}), {min, magnitude});
}

template <class Params>
OpDefinition RegisterConversion(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc)
      .Outputs({"output0", "output1", "output2"})
      .InferShape(InferShapes)
      .MixedPrecision(Precision::kAsGiven);
}

constexpr InputInfo kReals = {"data", "The real values."};
constexpr InputInfo kMin = {"min_range", "The lower end of their range."};
constexpr InputInfo kMax = {"max_range", "The upper end of their range."};

const OperatorFamily kFamily([] {
  Register(kFiniteRange, "The lowest and highest finite values, or zeros if there are none.")
      .Inputs({{"data", "In float32 or int32."}})
      .Outputs({"min", "max"})
      .InferShape([](ShapeInference& shapes) {
        for (int i = 0; i < 2; ++i) shapes.SetOutput(i, {1});
      })
      .InferType([](TypeInference& types) {
        const DType data = types.input(0);
        Require(data == DType::kUnknown || data == DType::kFloat32 || data == DType::kInt32,
                "data has dtype ", data, "; expected float32 or int32");
        for (int i = 0; i < 2; ++i) types.SetOutput(i, DType::kFloat32);
      })
      .Compute([](const KernelCall& call) {
        const bool is_real = call.inputs[0].dtype == DType::kFloat32;
        (is_real ? FindFiniteRange<float> : FindFiniteRange<int32_t>)(call);
      })
      .ChannelsLast(FiniteRangeChannelsLast)
      .StopGradient()
      .MixedPrecision(Precision::kAsGiven);

  RegisterConversion<QuantizeParams>(
      "_contrib_quantize",
      "Rounds reals to 8 bits, within a given range. Returns them with their min and max.")
      .Inputs({kReals, kMin, kMax})
      .InferType([](TypeInference& types) {
        const bool is_signed =
            types.params<QuantizeParams>().out_type == QuantizeParams::Type::kInt8;
        InferFromReals(types, is_signed ? DType::kInt8 : DType::kUint8);
      })
      .Compose(ComposeQuantize);

  RegisterConversion<CalibratedParams>(
      "_contrib_quantize_v2",
      "Rounds reals to 8 bits, within the calibrated range or else that of their finite values. "
      "Returns them with their min and max. 8-bit data counts as quantized already.")
      .Inputs({kReals})
      .InferType(InferQuantizeV2Types)
      .Compose(ComposeQuantizeV2);

  RegisterConversion<AsymmetricParams>(
      "_contrib_quantize_asym",
      "Rounds data * scale + shift to uint8, where scale and shift take the calibrated range, or "
      "else that of the finite values, to [0, 255]. Returns all three.")
      .Inputs({kReals})
      .Outputs({"output", "scale", "shift"})
      .InferType([](TypeInference& types) { InferFromReals(types, DType::kUint8); })
      .Compose(ComposeAsymmetric);

  RegisterConversion<DequantizeParams>("_contrib_dequantize",
                                       "The reals that quantized values stand for.")
      .Inputs({{"data", "The values, in int8, uint8 or int32."}, kMin, kMax})
      .Outputs({"output"})
      .InferType([](TypeInference& types) {
        const DType data = types.input(0);
        Require(data == DType::kUnknown || data == DType::kInt32 || IsEightBits(data),
                "data has dtype ", data, "; expected int8, uint8 or int32");
        types.SetOutput(0, DType::kFloat32);
        InferRanges(types, 1);
      })
      .Compose([](CompositionCall& call) {
        const Value data = call.input(0);
        call.Set(0, int8::Rescale({data, StepOf(InputRange(call, 1), data.dtype())}, {}));
      });

  RegisterConversion<CalibratedParams>(
      "_contrib_requantize",
      "Rounds quantized int32 values to 8 bits, within the calibrated range or else the one that "
      "they fill. Returns them with their min and max.")
      .Inputs({{"data", "The values, in int32."}, kMin, kMax})
      .InferType([](TypeInference& types) {
        types.SetInput(0, DType::kInt32);
        types.SetOutput(0, types.params<CalibratedParams>().dtype());
        InferRanges(types, 1);
      })
      .Compose(ComposeRequantize);
});

}  // namespace
}  // namespace mxnet
