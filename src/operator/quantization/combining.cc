// The operators that bring several quantized arrays, each with its own range, into one.
#include <climits>

#include "operator/common_rules.h"
#include "operator/quantization/int8.h"
#include "operator/quantization/ranges.h"

namespace mxnet {
namespace {

// Of the first `count` inputs: uint8 if all of them are, int8 if any is, and otherwise unknown.
DType CommonDType(const TypeInference& types, int count) {
  DType common = DType::kUint8;
  for (int i = 0; i < count; ++i) {
    RequireEightBits(types, i);
    if (common != DType::kInt8 && types.input(i) != DType::kUint8) common = types.input(i);
  }
  return common;
}

void InferPairShapes(ShapeInference& shapes) {
  shapes.SetInput(1, shapes.input(0));
  shapes.SetOutput(0, shapes.input(1));
  for (int i = 0; i < 2; ++i) shapes.SetInput(i, shapes.output());
  InferRanges(shapes, 2);
}

// The inputs are `count` arrays, and then a range for each.
Range RangeOfOperand(const CompositionCall& call, int index, int count = 2) {
  return InputRange(call, count + (2 * index));
}

Value StepOfOperand(const CompositionCall& call, int index, int count = 2) {
  return StepOf(RangeOfOperand(call, index, count), call.input(index).dtype());
}

struct AddParams : CalibrationParams {
  static void Declare(Fields<AddParams>& fields) { DeclareCalibration(fields); }
};

void InferAddTypes(TypeInference& types) {
  const DType common = CommonDType(types, 2);
  types.SetOutput(0, types.params<AddParams>().is_calibrated() ? common : DType::kInt32);
  InferRanges(types, 2);
}

void ComposeAdd(CompositionCall& call) {
  const auto& params = call.params<AddParams>();
  const DType dtype = call.output_spec().dtype;
  const Range range = params.is_calibrated() ? params.CalibratedRange(call.builder())
                                             : SymmetricRange(MagnitudeOf(RangeOfOperand(call, 0)) +
                                                              MagnitudeOf(RangeOfOperand(call, 1)));
  const Value step = StepOf(range, dtype);
  const auto term = [&](int i) {
    return int8::Scaled{call.input(i), RatioOf(StepOfOperand(call, i), step)};
  };
  SetQuantized(call, int8::Rescale(term(0), term(1), {.dtype = dtype}), range);
}

struct MultiplyParams : CalibrationParams {
  bool enable_float_output;

  static void Declare(Fields<MultiplyParams>& fields) {
    DeclareCalibration(fields);
    fields.Optional("enable_float_output", &MultiplyParams::enable_float_output, "False",
                    "Whether to return the reals, in float32, and no range.");
  }

  DType dtype() const {
    if (enable_float_output) return DType::kFloat32;
    return is_calibrated() ? DType::kInt8 : DType::kInt32;
  }
};

void ComposeMultiply(CompositionCall& call) {
  const auto& params = call.params<MultiplyParams>();
  const Value left = call.input(0);
  const Value right = call.input(1);
  const Value products = Cast(left, DType::kInt32) * Cast(right, DType::kInt32);
  const Value step = StepOfOperand(call, 0) * StepOfOperand(call, 1);
  if (params.enable_float_output) {
    call.Set(0, int8::Rescale({products, step}, {}));
  } else if (params.is_calibrated()) {
    const Range range = params.CalibratedRange(call.builder());
    const Value factor = RatioOf(step, StepOf(range, DType::kInt8));
    SetQuantized(call, int8::Rescale({products, factor}, {.dtype = DType::kInt8}), range);
  } else {
    SetQuantized(call, products, RangeOfProducts(step, left.dtype(), right.dtype()));
  }
}

template <class Params>
OpDefinition RegisterPair(std::string_view name, std::string_view doc) {
  return GivesQuantized(Register<Params>(name, doc))
      .Inputs({{"lhs", "In int8 or uint8."},
               {"rhs", "Of the same shape, in either dtype."},
               {"lhs_min", "The lower end of the range of lhs."},
               {"lhs_max", "Its upper end."},
               {"rhs_min", "The lower end of the range of rhs."},
               {"rhs_max", "Its upper end."}})
      .InferShape(InferPairShapes);
}

struct ConcatParams {
  int64_t num_args;
  int64_t dim;

  static void Declare(Fields<ConcatParams>& fields) {
    fields.Required("num_args", &ConcatParams::num_args, "The number of arrays, without ranges.");
    fields.Optional("dim", &ConcatParams::dim, "1", "The axis to join along.");
  }
  void Check() const {
    Require(num_args > 0 && num_args <= INT_MAX / 3, "num_args is ", num_args,
            "; expected the number of arrays");
  }
};

int CountParts(const OpAttrs& attrs) {
  return static_cast<int>(attrs.params<ConcatParams>().num_args);
}

std::string NameConcatInput(const OpAttrs& attrs, int index) {
  const int end = index - CountParts(attrs);
  return end < 0 ? Text("arg", index) : Text("arg", end / 2, end % 2 == 0 ? "_min" : "_max");
}

void InferConcatShapes(ShapeInference& shapes) {
  InferShapeAs(shapes, "Concat", shapes.attrs.text());
  InferRanges(shapes, CountParts(shapes.attrs));
}

void ComposeConcat(CompositionCall& call) {
  const int count = CountParts(call.attrs);
  const DType dtype = call.output_spec().dtype;
  Range range = ConstantRange(call.builder(), 0, 0);
  for (int i = 0; i < count; ++i) {
    const Range part = RangeOfOperand(call, i, count);
    range = {Call("_minimum", {range.min, part.min}), Call("_maximum", {range.max, part.max})};
  }
  const Value step = StepOf(range, dtype);
  Values parts;
  for (int i = 0; i < count; ++i) {
    const Value factor = RatioOf(StepOfOperand(call, i, count), step);
    parts.push_back(int8::Rescale({call.input(i), factor}, {.dtype = dtype}));
  }
  SetQuantized(call, Call("Concat", parts, {{"dim", call.params<ConcatParams>().dim}}), range);
}

const OperatorFamily kFamily([] {
  RegisterPair<AddParams>("_contrib_quantized_elemwise_add",
                          "Adds quantized arrays. The sums are int32 or, in a calibrated range, "
                          "8-bit: uint8 if both arrays are.")
      .InferType(InferAddTypes)
      .Compose(ComposeAdd);

  RegisterPair<MultiplyParams>(
      "_contrib_quantized_elemwise_mul",
      "Multiplies quantized arrays. The products are int32 or, in a calibrated range, int8.")
      .Outputs({"output", "min_output", "max_output"}, nullptr,
               [](const OpAttrs& attrs) {
                 return attrs.params<MultiplyParams>().enable_float_output ? 1 : 3;
               })
      .InferType([](TypeInference& types) {
        for (int i = 0; i < 2; ++i) RequireEightBits(types, i);
        types.SetOutput(0, types.params<MultiplyParams>().dtype());
        InferRanges(types, 2);
      })
      .Compose(ComposeMultiply);

  GivesQuantized(Register<ConcatParams>(
                     "_contrib_quantized_concat",
                     "Joins quantized arrays, in a range that holds all of theirs. The result is "
                     "uint8 if they all are, and otherwise int8."))
      .Inputs({}, [](const OpAttrs& attrs) { return 3 * CountParts(attrs); })
      .VariadicInputs({"data", "The arrays, and then the min and max of each."},
                      /*count_field=*/{})
      .Names(NameConcatInput, nullptr)
      .InferShape(InferConcatShapes)
      .InferType([](TypeInference& types) {
        types.SetOutput(0, CommonDType(types, CountParts(types.attrs)));
        InferRanges(types, CountParts(types.attrs));
      })
      .Compose(ComposeConcat);
});

}  // namespace
}  // namespace mxnet
