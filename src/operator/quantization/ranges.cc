#include "operator/quantization/ranges.h"

#include <cmath>
#include <limits>

namespace mxnet {
namespace {

template <class Known>
void SetRangeEnds(Inference<Known>& call, int first_input, const Known& known) {
  for (int i = first_input; i < call.num_inputs(); ++i) call.SetInput(i, known);
  for (int i = 1; i < call.num_outputs(); ++i) call.SetOutput(i, known);
}

}  // namespace

double LevelsOf(DType dtype) {
  if (dtype == DType::kInt8) return 127.5;
  if (dtype == DType::kUint8) return 255.5;
  Require(dtype == DType::kInt32, "got ", dtype, "; expected int8, uint8 or int32");
  return 0x1p31;
}

double WholeLevelsOf(DType dtype) { return std::floor(LevelsOf(dtype)); }

Range InputRange(const CompositionCall& call, int first) {
  return {call.input(first), call.input(first + 1)};
}

Range ConstantRange(Builder& builder, double min, double max) {
  const ArraySpec spec = {{1}, DType::kFloat32};
  return {Full(builder, spec, min), Full(builder, spec, max)};
}

Range SymmetricRange(Value magnitude) { return {-magnitude, magnitude}; }

Value MagnitudeOf(const Range& range) {
  return Call("_maximum", {Call("abs", {range.min}), Call("abs", {range.max})});
}

Value StepOf(const Range& range, DType dtype) { return MagnitudeOf(range) / LevelsOf(dtype); }

Value InverseOf(Value step) { return RatioOf(Full(*step.builder, {{1}, step.dtype()}, 1), step); }

Value RatioOf(Value from, Value to) {
  const Attrs least = {{"scalar", static_cast<double>(std::numeric_limits<float>::min())}};
  return from * Call("_greater_scalar", {to}, least) / Call("_maximum_scalar", {to}, least);
}

Range RangeOfProducts(Value step, DType left, DType right) {
  const auto excess = [](DType dtype) { return LevelsOf(dtype) / WholeLevelsOf(dtype); };
  return SymmetricRange(step * (excess(left) * excess(right)) * LevelsOf(DType::kInt32));
}

void SetQuantized(CompositionCall& call, Value values, const Range& range) {
  call.Set(0, values);
  call.Set(1, range.min);
  call.Set(2, range.max);
}

void InferRanges(ShapeInference& shapes, int first_input) {
  SetRangeEnds(shapes, first_input, Shape{1});
}

void InferRanges(TypeInference& types, int first_input) {
  SetRangeEnds(types, first_input, DType::kFloat32);
}

void RequireEightBits(const TypeInference& types, int input) {
  const DType dtype = types.input(input);
  Require(dtype == DType::kUnknown || dtype == DType::kInt8 || dtype == DType::kUint8,
          types.attrs.input_name(input), " has dtype ", dtype, "; expected int8 or uint8");
}

OpDefinition GivesQuantized(OpDefinition definition) {
  return definition.Outputs({"output", "min_output", "max_output"})
      .MixedPrecision(Precision::kAsGiven);
}

void CalibrationParams::Check() const {
  Require(min_calib_range.has_value() == max_calib_range.has_value(),
          "min_calib_range and max_calib_range must be given together");
  if (!min_calib_range || !max_calib_range) return;
  const double min = *min_calib_range;
  const double max = *max_calib_range;
  Require(min <= max && std::fmax(-min, max) <= std::numeric_limits<float>::max(),
          "the calibrated range is (", min, ", ", max, "); expected finite ends, the lower first");
}

DType CalibrationParams::NarrowestDType() const {
  return min_calib_range.value_or(-1) >= 0 ? DType::kUint8 : DType::kInt8;
}

Range CalibrationParams::CalibratedRange(Builder& builder) const {
  Require(is_calibrated(), "min_calib_range and max_calib_range are required");
  return ConstantRange(builder, min_calib_range.value_or(0), max_calib_range.value_or(0));
}

}  // namespace mxnet
