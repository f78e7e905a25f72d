// The draws of np.random whose elements depend on each other: choices, counts and vectors.
#include <cmath>
#include <random>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/random.h"
#include "kernel/cpu/random_bits.h"
#include "operator/linalg/matrices.h"
#include "operator/numpy/draws.h"
#include "operator/tensor/elementwise.h"

namespace mxnet::numpy::random {
namespace {

struct ChoiceParams {
  std::optional<int64_t> a;
  std::optional<Dims> size;
  std::string ctx;
  bool replace;
  bool weighted;

  static void Declare(Fields<ChoiceParams>& fields) {
    fields.Optional("a", &ChoiceParams::a, "None", "The number of items, or None for an input's.");
    DeclareSize(fields);
    DeclareContext(fields);
    fields.Optional("replace", &ChoiceParams::replace, "True", "Whether an item may come again.");
    fields.Optional("weighted", &ChoiceParams::weighted, "False", "Whether there are weights.");
  }
};

// Each item arrives after an exponential time at the rate of its weight, and the first ones win.
Value FirstArrivals(Builder& builder, int64_t items, int64_t count, Value weights) {
  Value times = Drawn(builder, "_random_exponential", {{items}, DType::kFloat64});
  if (weights) {
    const Domain enough{"the number of items with a chance", static_cast<double>(count), kInfinity,
                        "at least as many as are drawn"};
    weights = NotNegative("p").Admitted(weights);
    // Scaling every time alike keeps the order, and makes the result depend on the check.
    times = times * enough.Admitted(Call("sum", {Call("sign", {weights})})) / weights;
  }
  return Call("topk", {times}, {{"k", count}, {"is_ascend", true}, {"dtype", DType::kInt64}});
}

Values Choice(const Parts& call) {
  const auto& params = call.params<ChoiceParams>();
  Require(params.a || call.input(0).shape().rank() > 0, "the items have no axis to choose along");
  const int64_t items = params.a ? *params.a : call.input(0).shape()[0];
  const ArraySpec result{SizeOf(params.size), DType::kInt64};
  const int64_t count = result.shape.size();
  Require(items >= (params.replace ? std::min<int64_t>(count, 1) : count), "cannot draw ", count,
          params.replace ? "" : " different ones", " from ", items, " items");
  const Value weights = params.weighted ? Cast(call.inputs.back(), DType::kFloat64) : Value();
  if (weights) {
    Require(weights.shape() == Shape{items}, "p has shape ", weights.shape(), "; expected ",
            Shape{items});
  }
  if (count == 0) return {Full(call.builder, result, 0)};
  if (!params.replace) {
    return {Reshape(FirstArrivals(call.builder, items, count, weights), result.shape)};
  }
  if (!weights) {
    return {Drawn(call.builder, "_random_randint", result, {{"low", 0}, {"high", items}})};
  }
  const Value table = Reshape(weights, {1, items});
  return {Reshape(Call("_sample_multinomial_rows", {table}, {{"count", count}}), result.shape)};
}

struct MultinomialParams {
  int64_t n;
  std::optional<Reals> pvals;
  std::optional<Dims> size;

  static void Declare(Fields<MultinomialParams>& fields) {
    fields.Required("n", &MultinomialParams::n, "The number of trials.");
    fields.Optional("pvals", &MultinomialParams::pvals, "None", "Or None for an input.");
    DeclareSize(fields);
  }

  void Check() const { Require(n >= 0, "n is ", n, "; expected 0 or more"); }
};

void InferMultinomialShape(ShapeInference& shapes) {
  const auto& params = shapes.params<MultinomialParams>();
  if (!params.pvals) shapes.SetInput(0, Shape::OfRank(1));
  const int64_t classes = params.pvals ? std::ssize(*params.pvals) : shapes.input(0)[0];
  const Shape size = SizeOf(params.size);
  shapes.SetOutput(0, WithAxis(size, size.rank(), classes));
}

// The exact method works in doubles, and never ends once they cannot count the trials. By then a
// Poisson or a normal distribution differs from it by less than 1e-5.
int64_t Binomial(int64_t trials, double chance, cpu::RandomBits& bits) {
  constexpr int64_t kMostExactTrials = int64_t{1} << 50;
  constexpr double kAsGoodAsNormal = 1e10;
  if (trials <= kMostExactTrials) return std::binomial_distribution<int64_t>(trials, chance)(bits);
  const double rarer = std::min(chance, 1 - chance);
  const double mean = static_cast<double>(trials) * rarer;
  int64_t count = 0;
  if (mean > kAsGoodAsNormal) {
    count = std::llround(std::normal_distribution(mean, std::sqrt(mean * (1 - rarer)))(bits));
  } else if (mean > 0) {
    count = std::poisson_distribution<int64_t>(mean)(bits);
  }
  return rarer == chance ? count : trials - count;
}

// Each count is binomial, given those before it. So the time does not grow with the trials.
void MultinomialKernel(const KernelCall& call) {
  const auto& params = call.params<MultinomialParams>();
  const Tensor& counts = call.outputs[0];
  const int64_t classes = counts.shape.dims().back();
  Reals chances = params.pvals.value_or(Reals(classes, 0));
  if (!params.pvals) cpu::Copy(call.inputs[0], {chances.data(), {classes}, DType::kFloat64});
  double total = 0;
  for (int64_t i = 0; i < classes; ++i) {
    Require(chances[i] >= 0, "pvals has ", chances[i], "; expected 0 or more");
    if (i + 1 < classes) total += chances[i];
  }
  constexpr double kRounding = 1e-6;  // Of probabilities that were once float32.
  Require(total <= 1 + kRounding, "all pvals but the last add up to ", total,
          "; expected at most 1");

  ParallelFor(counts.size() / classes, 128 * classes, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      cpu::RandomBits bits(cpu::Readable(call.random).Substream(row));
      int64_t* next = counts.data<int64_t>() + (row * classes);
      int64_t trials = params.n;
      double rest = 1;
      for (int64_t i = 0; i + 1 < classes; ++i) {
        const double chance = chances[i] < rest ? chances[i] / rest : 1;
        next[i] = Binomial(trials, chance, bits);
        trials -= next[i];
        rest -= chances[i];
      }
      next[classes - 1] = trials;
    }
  });
}

struct VectorParams {
  std::optional<Dims> size;
  std::optional<double> tol;

  static void Declare(Fields<VectorParams>& fields) {
    DeclareSize(fields);
    fields.Optional("tol", &VectorParams::tol, "None",
                    "How far below 0 an eigenvalue may be, beside the largest. None allows any.");
  }
};

// By eigenvectors, since a covariance may be singular.
Values MultivariateNormal(const Parts& call) {
  const auto& [size, tol] = call.params<VectorParams>();
  const Shape& shape = call.input(0).shape();
  const Shape& square = call.input(1).shape();
  const int rank = square.rank();
  Require(shape.rank() >= 1 && rank >= 2 && square[rank - 1] == shape.dims().back(),
          "mean has shape ", shape, " and cov ", square, "; expected (..., n) and (..., n, n)");
  const DType dtype = DType::kFloat64;
  const Values eigen = CallAll("_linalg_syevd", {Cast(Constant(call.input(1)), dtype)});
  const Shape each = BroadcastShapes(shape, eigen[1].shape());
  const Shape batch = SizeOf(size);
  const Shape whole = Spliced(each, 0, 0, batch.dims());
  if (whole.size() == 0) return {Full(call.builder, {whole, dtype}, 0)};

  Value variances = eigen[1];
  if (tol) {
    const Attrs along = {{"axis", -1}, {"keepdims", true}};
    const Value largest = Call("max", {Call("abs", {variances})}, along) + kLeastPositive;
    const Domain valid{"an eigenvalue of cov, beside the largest,", -*tol, kInfinity, "0 or more"};
    variances = valid.Admitted(variances / largest) * largest;
  }
  const int64_t order = square[rank - 1];
  const int64_t count = each.size() / order;
  const Value deviations = Call("sqrt", {Call("relu", {variances})});
  const Value roots = eigen[0] * Reshape(deviations, WithSize(square, rank - 1, 1));
  const Value stack = BroadcastTo(roots, WithAxis(each, each.rank(), order));
  const Value noise = Drawn(call.builder, "_random_normal", {{count, batch.size(), order}, dtype});
  const Value spread = linalg::Product(noise, Reshape(stack, {count, order, order}));
  return {Reshape(Transpose(spread, {1, 0, 2}), whole) + Cast(call.input(0), dtype)};
}

const OperatorFamily kFamily([] {
  const auto int64 = [](TypeInference& types) { types.SetOutput(0, DType::kInt64); };
  ByParts<Choice>(Register<ChoiceParams>("_npi_choice", "Draws positions among some items."))
      .Inputs({{"input1", "The items, if `a` is None."}, {"input2", "Their weights."}},
              [](const OpAttrs& attrs) {
                const auto& params = attrs.params<ChoiceParams>();
                return static_cast<int>(!params.a) + static_cast<int>(params.weighted);
              })
      .InferType(int64)
      .MixedPrecision(Precision::kAsGiven);

  Register<MultinomialParams>("_npi_multinomial", "Counts how often each class comes in n trials.")
      .Inputs({{"a", "The probabilities. The last class gets whatever the others leave."}},
              [](const OpAttrs& attrs) { return attrs.params<MultinomialParams>().pvals ? 0 : 1; })
      .Names([](const OpAttrs& /*attrs*/, int /*index*/) { return std::string("data"); }, nullptr)
      .InferShape(InferMultinomialShape)
      .InferType(int64)
      .Compute(MultinomialKernel)
      .ResourceRequest(NeedsRandom)
      .Work([](const Signature& signature) { return 128 * signature.outputs[0].shape.size(); })
      .StopGradient();

  ByParts<MultivariateNormal>(
      Register<VectorParams>("_multivariate_normal", "Draws vectors from normal distributions."))
      .Inputs({{"mean", "The means."}, {"cov", "The covariances, which get no gradient."}})
      .InferType([](TypeInference& types) {
        const DType mean = types.input(0);
        if (mean != DType::kUnknown) types.SetOutput(0, IsFloat(mean) ? mean : DType::kFloat32);
      })
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet::numpy::random
