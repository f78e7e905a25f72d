// Sums, products, extremes, means and spreads over axes.
#include <algorithm>

#include "operator/numpy/elementwise.h"
#include "operator/numpy/reducing.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy {
namespace {

struct TruthParams : Reducing {
  static void Declare(Fields<TruthParams>& fields) {
    DeclareAxis(fields);
    DeclareKeepDims(fields);
  }
};

constexpr std::string_view kInitialDoc = "One more value, which takes part in every result.";
constexpr std::string_view kDTypeDoc = "The type to compute in, and of the result.";

struct ExtremeParams : Reducing {
  std::optional<Scalar> initial;

  static void Declare(Fields<ExtremeParams>& fields) {
    DeclareAxis(fields);
    DeclareKeepDims(fields);
    fields.Optional("initial", &ExtremeParams::initial, "None", kInitialDoc);
  }
};

struct SumParams : Reducing {
  std::optional<DType> dtype;
  std::optional<Scalar> initial;

  static void Declare(Fields<SumParams>& fields) {
    DeclareAxis(fields);
    fields.Optional("dtype", &SumParams::dtype, "None", kDTypeDoc);
    DeclareKeepDims(fields);
    fields.Optional("initial", &SumParams::initial, "None", kInitialDoc);
  }
};

struct MeanParams : SumParams {
  static void Declare(Fields<MeanParams>& fields) {
    DeclareAxis(fields);
    fields.Optional("dtype", &SumParams::dtype, "None", kDTypeDoc);
    DeclareKeepDims(fields);
    fields.Optional("initial", &SumParams::initial, "None", "Must be None.");
  }
  void Check() const { Require(!initial, "a mean takes no initial value"); }
};

struct SpreadParams : Reducing {
  std::optional<DType> dtype;
  double ddof;

  static void Declare(Fields<SpreadParams>& fields) {
    DeclareAxis(fields);
    fields.Optional("dtype", &SpreadParams::dtype, "None", "The type of the result.");
    fields.Optional("ddof", &SpreadParams::ddof, "0", "The divisor is the count less this.");
    DeclareKeepDims(fields);
  }
};

struct AverageParams : Reducing {
  bool returned;
  bool weighted;

  static void Declare(Fields<AverageParams>& fields) {
    DeclareAxis(fields);
    fields.Optional("returned", &AverageParams::returned, "False",
                    "Also give the sums of the weights.");
    fields.Optional("weighted", &AverageParams::weighted, "True", "Whether there are weights.");
  }
};

template <class Params>
void InferReducedShape(ShapeInference& shapes) {
  const Reducing& reducing = shapes.params<Params>();
  if (shapes.input(0).has_rank()) {
    shapes.SetOutput(0, reducing.ShapeOf(shapes.input(0)));
  } else if (!reducing.axis && !reducing.keepdims) {
    shapes.SetOutput(0, Shape::Scalar());
  }
}

void InferExtremeShape(ShapeInference& shapes) {
  InferReducedShape<ExtremeParams>(shapes);
  const auto& params = shapes.params<ExtremeParams>();
  const Shape& input = shapes.input(0);
  Require(params.initial || !input.known() || params.Count(input) > 0, "an empty axis of shape ",
          input, " has no extreme; give `initial`");
}

void InferSumType(TypeInference& types) {
  const DType input = types.input(0);
  types.SetOutput(
      0, types.params<SumParams>().dtype.value_or(input == DType::kBool ? DType::kInt64 : input));
}

template <class Params>
void InferStatisticType(TypeInference& types) {
  types.SetOutput(0, types.params<Params>().dtype.value_or(FloatFor(types.input(0))));
}

// The kernels accumulate widely, so only the result is narrowed to 16 bits.
Value Operand(const CompositionCall& call) {
  const Value x = call.input(0);
  const DType dtype = call.output_spec().dtype;
  return x.dtype() == dtype ? x : Cast(x, ComputeDType(dtype));
}

void Accumulate(CompositionCall& call, std::string_view reduce, std::string_view combine) {
  const auto& params = call.params<SumParams>();
  Value result = params.Apply(reduce, Operand(call));
  if (params.initial)
    result = Call(combine, {result, Filled(call.builder(), result.spec(), *params.initial)});
  call.Set(0, Cast(result, call.output_spec().dtype));
}

void Mean(CompositionCall& call) {
  call.Set(0,
           Cast(call.params<MeanParams>().Apply("mean", Operand(call)), call.output_spec().dtype));
}

void Extreme(CompositionCall& call, std::string_view reduce, std::string_view combine) {
  const auto& params = call.params<ExtremeParams>();
  const Value x = call.input(0);
  // An empty sum has the right shape, and keeps the result on the tape.
  const bool is_empty = params.Count(x.shape()) == 0;
  Value result = params.Apply(is_empty ? "sum" : reduce, x);
  if (params.initial) {
    result = Call(is_empty ? "broadcast_add" : combine,
                  {result, Filled(call.builder(), result.spec(), *params.initial)});
  }
  call.Set(0, result);
}

void Truth(CompositionCall& call, bool is_all) {
  const auto& params = call.params<TruthParams>();
  const Value flags = Cast(call.input(0), DType::kBool);
  call.Set(0, params.Count(flags.shape()) == 0
                  ? Full(call.builder(), call.output_spec(), is_all ? 1 : 0)
                  : params.Apply(is_all ? "min" : "max", flags));
}

Value Variance(const CompositionCall& call) {
  const auto& params = call.params<SpreadParams>();
  const Value x = params.dtype == DType::kFloat64 ? Cast(call.input(0), DType::kFloat64)
                                                  : AsReals(call.input(0));
  const Value mean = Reducing{params.axis, true}.Apply("mean", x);
  const Value variance = params.Apply("mean", Call("square", {x - mean}));
  if (params.ddof == 0) return variance;
  const auto count = static_cast<double>(params.Count(x.shape()));
  return variance / (std::max(count - params.ddof, 0.0) / std::max(count, 1.0));
}

// The root's slope is infinite at 0, so equal values get no gradient in place of NaN.
void Deviation(CompositionCall& call) {
  const Value variance = Variance(call);
  const Value is_zero = CallWithScalar("_equal_scalar", variance, 0);
  call.Set(0, Cast(Call("sqrt", {variance + is_zero}) * (1 - is_zero), call.output_spec().dtype));
}

void InferAverageType(TypeInference& types) {
  const DType dtype = FloatFor(PromoteInputs(types));
  for (int i = 0; i < types.num_outputs(); ++i) types.SetOutput(i, dtype);
}

Value AlignedWeights(const AverageParams& params, const Shape& shape, Value weights) {
  if (weights.shape() == shape) return weights;
  const Dims axes = params.Axes(shape.rank());
  Require(params.axis && axes.size() == 1 && weights.shape() == Shape{shape.dims()[axes[0]]},
          "the weights have shape ", weights.shape(), "; expected ", shape,
          ", or a vector as long as the one axis that is given");
  Dims aligned(shape.rank(), 1);
  aligned[axes[0]] = weights.shape()[0];
  return Reshape(weights, aligned);
}

Values Average(const Parts& call) {
  const auto& params = call.params<AverageParams>();
  const Value x = AsReals(call.input(0));
  const Shape shape = params.ShapeOf(x.shape());
  if (!params.weighted) {
    const auto count = static_cast<double>(params.Count(x.shape()));
    return {params.Apply("mean", x), Full(call.builder, {shape, x.dtype()}, count)};
  }
  const Value given = AsReals(AlignedWeights(params, x.shape(), call.input(1)));
  const DType dtype = Promote(x.dtype(), given.dtype());
  const Value weights = Cast(given, dtype);
  const Value total = params.Apply("sum", weights);
  return {params.Apply("sum", Cast(x, dtype) * weights) / total, BroadcastTo(total, shape)};
}

template <class Params>
OpDefinition Define(std::string_view name, std::string_view doc, FCompose compose) {
  return Register<Params>(name, doc)
      .Inputs({{"a", "The array."}})
      .InferShape(InferReducedShape<Params>)
      .Compose(compose);
}

void DefineTruth(OpDefinition definition, FCompose compose) {
  definition.Inputs({{"data", "The array."}})
      .InferShape(InferReducedShape<TruthParams>)
      .InferType(BoolType)
      .Compose(compose)
      .StopGradient();
}

const OperatorFamily kFamily([] {
  Define<SumParams>("_np_sum", "The sum over axes.",
                    [](CompositionCall& call) { Accumulate(call, "sum", "broadcast_add"); })
      .InferType(InferSumType)
      .MixedPrecision(Precision::kSingle);
  Define<SumParams>("_np_prod", "The product over axes.",
                    [](CompositionCall& call) { Accumulate(call, "prod", "broadcast_mul"); })
      .Aliases({"_np_product"})
      .InferType(InferSumType)
      .MixedPrecision(Precision::kSingle);
  Define<ExtremeParams>("_np_max", "The largest value over axes, or NaN if any is.",
                        [](CompositionCall& call) { Extreme(call, "max", "broadcast_maximum"); })
      .Aliases({"_np_amax"})
      .InferShape(InferExtremeShape);
  Define<ExtremeParams>("_np_min", "The smallest value over axes, or NaN if any is.",
                        [](CompositionCall& call) { Extreme(call, "min", "broadcast_minimum"); })
      .Aliases({"_np_amin"})
      .InferShape(InferExtremeShape);

  DefineTruth(Register<TruthParams>("_np_all", "Whether every value is nonzero, over axes."),
              [](CompositionCall& call) { Truth(call, true); });
  DefineTruth(Register<TruthParams>("_np_any", "Whether some value is nonzero, over axes.")
                  .Aliases({"_np_sometrue"}),
              [](CompositionCall& call) { Truth(call, false); });

  Define<MeanParams>("_npi_mean", "The mean over axes.", Mean)
      .InferType(InferStatisticType<MeanParams>)
      .MixedPrecision(Precision::kSingle);
  Define<SpreadParams>(
      "_npi_var", "The variance over axes.",
      [](CompositionCall& call) { call.Set(0, Cast(Variance(call), call.output_spec().dtype)); })
      .Outputs({"var"})
      .InferType(InferStatisticType<SpreadParams>)
      .MixedPrecision(Precision::kSingle);
  Define<SpreadParams>("_npi_std", "The standard deviation over axes.", Deviation)
      .Outputs({"std"})
      .InferType(InferStatisticType<SpreadParams>)
      .MixedPrecision(Precision::kSingle);

  ByParts<Average>(Register<AverageParams>("_npi_average", "The weighted mean over axes."))
      .Inputs({{"a", "The array."}, {"weights", "Of its shape, or a vector along the axis."}},
              [](const OpAttrs& attrs) { return attrs.params<AverageParams>().weighted ? 2 : 1; })
      .Outputs(
          {"output0", "output1"},
          [](const OpAttrs& attrs) { return attrs.params<AverageParams>().returned ? 2 : 1; },
          [](const OpAttrs& /*attrs*/) { return 2; })
      .InferType(InferAverageType)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace

Dims Reducing::Axes(int rank) const {
  Dims axes;
  if (!axis) {
    for (int i = 0; i < rank; ++i) axes.push_back(i);
  } else if (rank > 0 || (*axis != Dims{0} && *axis != Dims{-1})) {  // A scalar takes those two.
    axes = DistinctAxes(*axis, rank);
  }
  return axes;
}

Shape Reducing::ShapeOf(const Shape& input) const {
  const Dims axes = Axes(input.rank());
  Dims output;
  for (int i = 0; i < input.rank(); ++i) {
    const bool is_reduced = std::ranges::count(axes, i) > 0;
    if (!is_reduced || keepdims) output.push_back(is_reduced ? 1 : input[i]);
  }
  return output;
}

int64_t Reducing::Count(const Shape& input) const {
  Dims sizes;
  for (const int64_t i : Axes(input.rank())) sizes.push_back(input.dims()[i]);
  return Shape(sizes).size();
}

Value Reducing::Apply(std::string_view op, Value value) const {
  const Dims axes = Axes(value.shape().rank());
  if (axes.empty()) return value;
  return Reshape(Call(op, {value}, {{"axis", axes}, {"keepdims", keepdims}}),
                 ShapeOf(value.shape()));
}

}  // namespace mxnet::numpy
