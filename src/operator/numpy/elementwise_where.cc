// Choosing between operands that broadcast, clipping, and evaluating a polynomial.
#include <cmath>

#include "operator/numpy/elementwise.h"

namespace mxnet::numpy {
namespace {

struct OneNumberParams {
  Scalar scalar;

  static void Declare(Fields<OneNumberParams>& fields) {
    fields.Optional("scalar", &OneNumberParams::scalar, "0", "The number.");
  }
};

struct TwoNumbersParams {
  Scalar x;
  Scalar y;

  static void Declare(Fields<TwoNumbersParams>& fields) {
    fields.Optional("x", &TwoNumbersParams::x, "0", "The value for a true condition.");
    fields.Optional("y", &TwoNumbersParams::y, "0", "The value for a false condition.");
  }
};

struct ClipParams {
  Scalar a_min;
  Scalar a_max;

  static void Declare(Fields<ClipParams>& fields) {
    fields.Required("a_min", &ClipParams::a_min, "The lowest value kept.");
    fields.Required("a_max", &ClipParams::a_max, "The highest value kept.");
  }
};

constexpr InputInfo kCondition = {"condition", "True where it is nonzero."};

// Saved graphs write every number as a float, so its value has to tell its kind.
DType PromoteWithValue(DType dtype, double number) {
  if (number == 0 || number == 1) return dtype;
  return PromoteWithNumber(dtype, std::isfinite(number) && number == std::trunc(number));
}

void InferTypeWithChoice(TypeInference& types) {
  const double number = types.params<OneNumberParams>().scalar.real;
  types.SetOutput(0, PromoteWithValue(PromoteInputs(types, 1), number));
}

// An infinite bound stands for none.
void InferClippedType(TypeInference& types) {
  const auto& [low, high] = types.params<ClipParams>();
  DType dtype = PromoteInputs(types);
  for (const double bound : {low.real, high.real}) {
    if (!std::isinf(bound)) dtype = PromoteWithValue(dtype, bound);
  }
  types.SetOutput(0, dtype);
}

Value Choice(const CompositionCall& call, int input) {
  return BroadcastTo(Promoted(call, input), call.output_spec().shape);
}

Value Choice(const CompositionCall& call, Scalar number) {
  return Filled(call.builder(), call.output_spec(), number);
}

void Choose(CompositionCall& call, Value if_true, Value if_false) {
  call.Set(0, Call("where", {BroadcastTo(call.input(0), if_true.shape()), if_true, if_false}));
}

void InferPolyvalShape(ShapeInference& shapes) {
  const Shape& coefficients = shapes.input(0);
  Require(!coefficients.has_rank() || coefficients.rank() == 1, "p has shape ", coefficients,
          "; expected a vector");
  shapes.SetOutput(0, shapes.input(1));
  shapes.SetInput(1, shapes.output());
}

// By Horner's rule.
void ComposePolyval(CompositionCall& call) {
  const Value coefficients = Promoted(call, 0);
  const Value x = Promoted(call, 1);
  Value sum = FullLike(x, 0);
  for (int64_t i = 0; i < coefficients.shape()[0]; ++i) {
    sum = (sum * x) + Reshape(Between(coefficients, 0, i, i + 1), Shape::Scalar());
  }
  call.Set(0, sum);
}

const OperatorFamily kFamily([] {
  Register("_npi_where", "x where the condition holds, and y elsewhere. All three broadcast.")
      .Inputs({kCondition, {"x", "For a true condition."}, {"y", "For a false condition."}})
      .InferShape(InferBroadcast)
      .InferType([](TypeInference& types) { types.SetOutput(0, PromoteInputs(types, 1)); })
      .Compose([](CompositionCall& call) { Choose(call, Choice(call, 1), Choice(call, 2)); })
      .MixedPrecision(Precision::kWidest, {1, 2});
  Register<OneNumberParams>("_npi_where_lscalar", "scalar where the condition holds, else x.")
      .Inputs({kCondition, {"x", "For a false condition."}})
      .InferShape(InferBroadcast)
      .InferType(InferTypeWithChoice)
      .Compose([](CompositionCall& call) {
        Choose(call, Choice(call, call.params<OneNumberParams>().scalar), Choice(call, 1));
      })
      .MixedPrecision(Precision::kWidest, {1});
  Register<OneNumberParams>("_npi_where_rscalar", "y where the condition holds, else scalar.")
      .Inputs({kCondition, {"y", "For a true condition."}})
      .InferShape(InferBroadcast)
      .InferType(InferTypeWithChoice)
      .Compose([](CompositionCall& call) {
        Choose(call, Choice(call, 1), Choice(call, call.params<OneNumberParams>().scalar));
      })
      .MixedPrecision(Precision::kWidest, {1});
  Register<TwoNumbersParams>("_npi_where_scalar2", "One of two numbers, as float32.")
      .Inputs({kCondition})
      .InferShape(SameShapes)
      .InferType([](TypeInference& types) { types.SetOutput(0, kDefaultFloat); })
      .Compose([](CompositionCall& call) {
        const auto& [x, y] = call.params<TwoNumbersParams>();
        Choose(call, Choice(call, x), Choice(call, y));
      })
      .StopGradient();

  Register<ClipParams>("_npi_clip", "Limits the values to a range. A fraction makes them floats.")
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .InferType(InferClippedType)
      .Compose([](CompositionCall& call) {
        call.Set(0, Call("clip", {Promoted(call, 0)}, call.attrs.text()));
      });

  Register("_npi_polyval", "The values of a polynomial.")
      .Inputs({{"p", "The coefficients, from the highest power down."}, {"x", "The points."}})
      .InferShape(InferPolyvalShape)
      .InferType(PromotedType)
      .Compose(ComposePolyval)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet::numpy
