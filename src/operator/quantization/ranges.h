// MXNet's rules for quantized values. Each array of integers travels with a range: two float32
// arrays of one element, min and max. An integer stands for itself times the range's **step**,
//
//   max(|min|, |max|) / levels,
//
// so zero is always exact, and min is no offset, even for uint8.
#pragma once

#include <optional>

#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet {

// 127.5 for int8, 255.5 for uint8 and 2^31 for int32: a range ends half a step past the last value.
double LevelsOf(DType dtype);
// 127 or 255. In a few places MXNet counts this many steps to the end of an 8-bit range, and
// results are the same as its own only if we do too.
double WholeLevelsOf(DType dtype);

// Both have one shape: (1,), or one entry for each channel.
struct Range {
  Value min;
  Value max;
};

// The inputs `first` and `first + 1`.
Range InputRange(const CompositionCall& call, int first);
Range ConstantRange(Builder& builder, double min, double max);
Range SymmetricRange(Value magnitude);

Value MagnitudeOf(const Range& range);
Value StepOf(const Range& range, DType dtype);
// 1 / step, by which reals become integers. It is 0 for the range (0, 0), which holds only zeros.
Value InverseOf(Value step);
// from / to, which takes integers from one step to another. It is exactly 1 for equal steps, and 0
// for the range (0, 0).
Value RatioOf(Value from, Value to);
// The range of the int32 products of two 8-bit arrays, whose steps multiply to `step`.
Range RangeOfProducts(Value step, DType left, DType right);

// Sets the three outputs that most quantized operators have.
void SetQuantized(CompositionCall& call, Value values, const Range& range);

// The inputs from `first_input` on, and the outputs after the first, are ends of ranges.
void InferRanges(ShapeInference& shapes, int first_input);
void InferRanges(TypeInference& types, int first_input);
// Throws if the input's dtype is known, and is neither int8 nor uint8.
void RequireEightBits(const TypeInference& types, int input);

// Starts a registration with those three outputs.
OpDefinition GivesQuantized(OpDefinition definition);

// The range that calibration found for an operator's output.
struct CalibrationParams {
  std::optional<double> min_calib_range;
  std::optional<double> max_calib_range;

  template <class Params>
  static void DeclareCalibration(Fields<Params>& fields) {
    fields.Optional("min_calib_range", &CalibrationParams::min_calib_range, "None",
                    "The lowest result that calibration expects.");
    fields.Optional("max_calib_range", &CalibrationParams::max_calib_range, "None",
                    "The highest result that calibration expects.");
  }
  // Refuses half a range, and ends that are not finite or not in order.
  void Check() const;

  bool is_calibrated() const { return min_calib_range.has_value(); }
  // uint8 if it is calibrated and never negative, and otherwise int8.
  DType NarrowestDType() const;
  // Throws unless it is calibrated.
  Range CalibratedRange(Builder& builder) const;
};

}  // namespace mxnet
