// Traces, differences and percentiles, and the check that percentiles use.
#include <algorithm>
#include <string>

#include "operator/numpy/elementwise.h"
#include "operator/numpy/reducing.h"
#include "operator/shorthands.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy {
namespace {

struct TraceParams {
  int64_t offset;
  int64_t axis1;
  int64_t axis2;

  static void Declare(Fields<TraceParams>& fields) {
    fields.Optional("offset", &TraceParams::offset, "0", "How far above the main diagonal.");
    fields.Optional("axis1", &TraceParams::axis1, "0", "The axis of the rows.");
    fields.Optional("axis2", &TraceParams::axis2, "1", "The axis of the columns.");
  }
};

Values Trace(const Parts& call) {
  const auto& [offset, axis1, axis2] = call.params<TraceParams>();
  const Value x = call.input(0);
  Require(x.shape().rank() >= 2, "data has shape ", x.shape(), "; expected at least two axes");
  const Value diagonal = Call("diag", {x}, {{"k", offset}, {"axis1", axis1}, {"axis2", axis2}});
  return {Call("_np_sum", {diagonal}, {{"axis", -1}})};
}

struct DiffParams {
  int64_t n;
  int64_t axis;

  static void Declare(Fields<DiffParams>& fields) {
    fields.Optional("n", &DiffParams::n, "1", "How many times to take differences.");
    fields.Optional("axis", &DiffParams::axis, "-1", "The axis to go along.");
  }
  void Check() const {
    constexpr int64_t kMaxOrder = 1 << 16;  // Each is a step of its own.
    Require(n >= 0, "n is ", n, "; expected 0 or more");
    Require(n <= kMaxOrder, "n is ", n, "; the limit is ", kMaxOrder);
  }
};

Value Differences(Value x, int axis) {
  const int64_t size = x.shape()[axis];
  if (size == 0) return x;
  return Call(x.dtype() == DType::kBool ? "broadcast_not_equal" : "broadcast_sub",
              {Between(x, axis, 1, size), Between(x, axis, 0, size - 1)});
}

Values Diff(const Parts& call) {
  const auto& params = call.params<DiffParams>();
  Value x = call.input(0);
  const int axis = NormalizeAxis(params.axis, x.shape().rank());
  for (int64_t i = 0; i < params.n && x.shape()[axis] > 0; ++i) x = Differences(x, axis);
  return {x};
}

struct FlatDiffParams {
  bool to_begin_arr_given;
  bool to_end_arr_given;
  std::optional<Scalar> to_begin_scalar;
  std::optional<Scalar> to_end_scalar;

  static void Declare(Fields<FlatDiffParams>& fields) {
    using Self = FlatDiffParams;
    fields.Optional("to_begin_arr_given", &Self::to_begin_arr_given, "False",
                    "Whether the second input goes before the differences.");
    fields.Optional("to_end_arr_given", &Self::to_end_arr_given, "False",
                    "Whether the last input goes after them.");
    fields.Optional("to_begin_scalar", &Self::to_begin_scalar, "None", "A number to go before.");
    fields.Optional("to_end_scalar", &Self::to_end_scalar, "None", "A number to go after.");
  }
  void Check() const {
    Require(!(to_begin_arr_given && to_begin_scalar) && !(to_end_arr_given && to_end_scalar),
            "an end has both an array and a number; expected at most one");
  }
};

Values FlatDiff(const Parts& call) {
  const auto& params = call.params<FlatDiffParams>();
  const DType dtype = call.input(0).dtype();
  const auto flat = [&](Value x) { return Cast(Reshape(x, {x.shape().size()}), dtype); };
  const auto number = [&](Scalar value) { return Filled(call.builder, {{1}, dtype}, value); };
  Values pieces;
  if (params.to_begin_arr_given) pieces.push_back(flat(call.input(1)));
  if (params.to_begin_scalar) pieces.push_back(number(*params.to_begin_scalar));
  pieces.push_back(Differences(flat(call.input(0)), 0));
  if (params.to_end_arr_given) pieces.push_back(flat(call.inputs.back()));
  if (params.to_end_scalar) pieces.push_back(number(*params.to_end_scalar));
  return {pieces.size() == 1 ? pieces[0] : Call("Concat", pieces, {{"dim", 0}})};
}

enum class Interpolation : uint8_t { kLinear, kLower, kHigher, kMidpoint, kNearest };

struct PercentileParams : Reducing {
  Interpolation interpolation;
  std::optional<double> q_scalar;

  static void Declare(Fields<PercentileParams>& fields) {
    DeclareAxis(fields);
    fields.Choice("interpolation", &PercentileParams::interpolation,
                  {"linear", "lower", "higher", "midpoint", "nearest"}, "linear",
                  "What a percentile is when it lies between two values.");
    DeclareKeepDims(fields);
    fields.Optional("q_scalar", &PercentileParams::q_scalar, "None", "A number, in place of q.");
  }
  void Check() const {
    const double q = q_scalar.value_or(0);
    Require(q >= 0 && q <= 100, "got the percentile ", q, "; expected 0 to 100");
  }
};

Value Percents(const Parts& call) {
  if (const auto q = call.params<PercentileParams>().q_scalar) {
    return Full(call.builder, {Shape::Scalar(), DType::kFloat64}, *q);
  }
  const Value q = Cast(call.input(1), DType::kFloat64);
  const Value fits = CallWithScalar("_greater_equal_scalar", q, 0) *
                     CallWithScalar("_lesser_equal_scalar", q, 100);
  const Value checked = Call("_npx_constraint_check", {Cast(fits, DType::kBool)},
                             {{"msg", "percentiles must be from 0 to 100, and quantiles 0 to 1"}});
  return q * Cast(checked, DType::kFloat64);  // So a failure reaches the result.
}

// A row for each result, with its values in order.
Value SortedRows(const Reducing& reducing, Value x) {
  const Shape& shape = x.shape();
  const Dims reduced = reducing.Axes(shape.rank());
  Dims order;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::count(reduced, axis) == 0) order.push_back(axis);
  }
  for (const int64_t axis : reduced) order.push_back(axis);
  const Shape rows = {reducing.ShapeOf(shape).size(), reducing.Count(shape)};
  return Call("sort", {Reshape(Transpose(x, order), rows)});
}

// Ties go to the even place.
Value Nearest(Value places) {
  const Value above = Call("floor", {places + 0.5});
  return above - (CallWithScalar("_equal_scalar", above - places, 0.5) *
                  CallWithScalar("_mod_scalar", above, 2));
}

Value Interpolated(Value sorted, Value places, Interpolation interpolation) {
  const auto at = [&](Value whole) {
    return Call("take", {sorted, Cast(whole, DType::kInt64)}, {{"axis", 1}});
  };
  if (interpolation == Interpolation::kNearest) return at(Nearest(places));
  if (interpolation == Interpolation::kHigher) return at(Call("ceil", {places}));
  const Value below = Call("floor", {places});
  const Value low = at(below);
  if (interpolation == Interpolation::kLower) return low;
  const Value high = at(Call("ceil", {places}));
  const Value between = interpolation == Interpolation::kMidpoint
                            ? (low * 0.5) + (high * 0.5)
                            : low + ((high - low) * Cast(places - below, sorted.dtype()));
  return Call("where", {Call("_equal", {low, high}), low, between});  // They may be infinite.
}

Values Percentile(const Parts& call) {
  const auto& params = call.params<PercentileParams>();
  const Value q = Percents(call);
  const Value x = AsReals(call.input(0));
  const Shape shape = Spliced(params.ShapeOf(x.shape()), 0, 0, q.shape().dims());
  const int64_t count = params.Count(x.shape());
  if (count == 0) return {BroadcastTo(params.Apply("mean", x), shape)};  // NaN.

  const Value sorted = SortedRows(params, x);
  const Value places = Reshape(q, {q.shape().size()}) / 100 * static_cast<double>(count - 1);
  const Value results = Interpolated(sorted, places, params.interpolation);
  // NaN sorts last, and makes every percentile of its row NaN.
  const Value last = BroadcastTo(Between(sorted, 1, count - 1, count), results.shape());
  return {Reshape(Transpose(Call("where", {Call("_equal", {last, last}), results, last}), {1, 0}),
                  shape)};
}

struct ConstraintParams {
  std::string msg;

  static void Declare(Fields<ConstraintParams>& fields) {
    fields.Optional("msg", &ConstraintParams::msg, "Constraint violated.", "The error's message.");
  }
};

void ConstraintKernel(const KernelCall& call) {
  const std::span flags(call.inputs[0].data<bool>(), call.inputs[0].size());
  Require(std::ranges::count(flags, false) == 0, call.params<ConstraintParams>().msg);
  *call.outputs[0].data<bool>() = true;
}

const OperatorFamily kFamily([] {
  ByParts<Trace>(Register<TraceParams>("_np_trace", "The sums along diagonals."))
      .Inputs({{"data", "The array."}})
      .InferType([](TypeInference& types) {
        types.SetOutput(0, types.input(0) == DType::kBool ? DType::kInt64 : types.input(0));
      })
      .MixedPrecision(Precision::kSingle);

  ByParts<Diff>(Register<DiffParams>("_npi_diff", "Differences of neighbours along an axis."))
      .Inputs({{"a", "The array."}});

  ByParts<FlatDiff>(
      Register<FlatDiffParams>("_npi_ediff1d", "Differences of neighbours in the flattened array."))
      .Inputs({{"input1", "The array."},
               {"input2", "Values for the beginning, or else for the end."},
               {"input3", "Values for the end, if there are both."}},
              [](const OpAttrs& attrs) {
                const auto& params = attrs.params<FlatDiffParams>();
                return 1 + (params.to_begin_arr_given ? 1 : 0) + (params.to_end_arr_given ? 1 : 0);
              })
      .InferType(TypeOfFirstInput);

  ByParts<Percentile>(Register<PercentileParams>("_npi_percentile", "Percentiles over axes."))
      .Inputs(
          {{"a", "The array."}, {"q", "The percentiles, whose axes come first in the result."}},
          [](const OpAttrs& attrs) { return attrs.params<PercentileParams>().q_scalar ? 1 : 2; })
      .InferType(
          [](TypeInference& types) { types.SetOutput(0, ComputeDType(FloatFor(types.input(0)))); })
      .MixedPrecision(Precision::kAsGiven);

  Register<ConstraintParams>("_npx_constraint_check",
                             "True if every flag is. Otherwise reading the result is an error.")
      .Inputs({{"input", "The flags, as bools."}})
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, Shape::Scalar()); })
      .InferType([](TypeInference& types) {
        types.SetInput(0, DType::kBool);
        types.SetOutput(0, DType::kBool);
      })
      .Compute(ConstraintKernel)
      .StopGradient();
});

}  // namespace
}  // namespace mxnet::numpy
