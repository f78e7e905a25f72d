// Probability densities and masses. The samples have the axes of the parameters, and then any
// number of their own. As in MXNet, a sample outside the support gets the same formula as others.
#include <cmath>
#include <numbers>

#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct DensityParams {
  bool is_log;

  static void Declare(Fields<DensityParams>& fields) {
    fields.Optional("is_log", &DensityParams::is_log, "False", "Whether to give the logarithm.");
  }
};

// With `kEventAxes` of 1, a sample and its parameter are both vectors, along the last axis.
template <int kEventAxes>
void InferDensityShape(ShapeInference& shapes) {
  const int last = shapes.num_inputs() - 1;
  shapes.SetInput(last, shapes.input(1));
  shapes.SetInput(1, shapes.input(last));
  const Shape& sample = shapes.input(0);
  const Shape& parameter = shapes.input(1);
  if (!sample.has_rank()) return;
  const int axes = sample.rank() - kEventAxes;
  Require(axes >= 0, "the sample has no axes; expected 1 or more");
  shapes.SetOutput(0, kEventAxes == 0 ? sample : AtLeastOneAxis(DimsOf(sample, 0, axes)));
  if (!parameter.has_rank()) return;
  Require(parameter.rank() >= kEventAxes && parameter.rank() <= sample.rank(),
          "the parameters have shape ", parameter, ", which does not suit samples of shape ",
          sample);
  const Shape expected = Spliced(sample, parameter.rank() - kEventAxes, axes, {});
  for (int i = 1; i <= last; ++i) shapes.SetInput(i, expected);
}

Value Log(Value x) { return Call("log", {x}); }
Value LogGamma(Value x) { return Call("gammaln", {x}); }
Value IsZero(Value x) { return Call("logical_not", {x}); }
// A count has no gradient.
Value Count(Value x) { return Call("BlockGrad", {x}); }

// exponent * log(base), where 0 to the power of 0 is 1.
Value LogPower(Value base, Value exponent) {
  return exponent * Log(base + (IsZero(base) * IsZero(exponent)));
}

Value LogUniform(Value x, Value low, Value high) {
  return Call("zeros_like", {x}) - Log(high - low);
}

Value LogNormal(Value x, Value mean, Value deviation) {
  return (Call("square", {(x - mean) / deviation}) * -0.5) -
         Log(deviation * std::sqrt(2 * std::numbers::pi));
}

Value LogGammaDensity(Value x, Value shape, Value rate) {
  return (shape * Log(rate)) - LogGamma(shape) + LogPower(x, shape - 1) - (rate * x);
}

Value LogExponential(Value x, Value rate, Value /*second*/) { return Log(rate) - (rate * x); }

Value LogPoisson(Value x, Value mean, Value /*second*/) {
  const Value count = Count(x);
  return LogPower(mean, count) - mean - LogGamma(count + 1);
}

Value LogNegativeBinomial(Value x, Value successes, Value probability) {
  const Value count = Count(x);
  return LogGamma(count + successes) - LogGamma(count + 1) - LogGamma(successes) +
         (successes * Log(probability)) + LogPower(1 - probability, count);
}

Value LogGammaPoisson(Value x, Value mean, Value dispersion) {
  return LogNegativeBinomial(x, 1 / dispersion, 1 / ((mean * dispersion) + 1));
}

Value LogDirichlet(Value x, Value alpha, Value /*second*/) {
  const auto sum = [](Value value) {
    return Call("sum", {value}, {{"axis", -1}, {"keepdims", true}});
  };
  return sum(LogPower(x, alpha - 1) - LogGamma(alpha)) + LogGamma(sum(alpha));
}

// In float64, because the terms of a logarithm may be far larger than their sum.
template <Value (*kLogDensity)(Value, Value, Value), int kEventAxes>
void Density(CompositionCall& call) {
  const Value sample = Cast(call.input(0), DType::kFloat64);
  const auto parameter = [&](int input) {
    const Shape& shape = call.input(input).shape();
    const int gap = shape.rank() - kEventAxes;
    return Reshape(Cast(call.input(input), DType::kFloat64),
                   Spliced(shape, gap, gap, Dims(sample.shape().rank() - shape.rank(), 1)));
  };
  Value result =
      kLogDensity(sample, parameter(1), call.attrs.num_inputs() > 2 ? parameter(2) : Value());
  if (!call.params<DensityParams>().is_log) result = Call("exp", {result});
  call.Set(0, Reshape(Cast(result, call.output_spec().dtype), call.output_spec().shape));
}

template <Value (*kLogDensity)(Value, Value, Value), int kEventAxes = 0>
OpDefinition Define(std::string_view name, std::string_view doc) {
  return Register<DensityParams>(name, doc)
      .Aliases({name.substr(1)})
      .InferShape(InferDensityShape<kEventAxes>)
      .InferType(SameFloatTypes)
      .Compose(Density<kLogDensity, kEventAxes>)
      .MixedPrecision(Precision::kSingle);
}

const OperatorFamily kFamily([] {
  constexpr InputInfo kSample = {"sample", "The points, whose first axes are the parameters'."};

  Define<LogUniform>("_random_pdf_uniform", "The density 1 / (high - low), wherever the sample is.")
      .Inputs({kSample, {"low", "The lower bounds."}, {"high", "The upper bounds."}});
  Define<LogNormal>("_random_pdf_normal", "The density of normal distributions.")
      .Inputs({kSample, {"mu", "The means."}, {"sigma", "The standard deviations."}});
  Define<LogGammaDensity>("_random_pdf_gamma", "The density of gamma distributions.")
      .Inputs({kSample,
               {"alpha", "The shapes."},
               {"beta", "The rates. The samplers take the scale instead, which is 1 / rate."}});
  Define<LogExponential>("_random_pdf_exponential", "The density of exponential distributions.")
      .Inputs({kSample, {"lam", "The rates."}});
  Define<LogPoisson>("_random_pdf_poisson", "The probability of counts in Poisson distributions.")
      .Inputs({kSample, {"lam", "The means."}});
  Define<LogNegativeBinomial>("_random_pdf_negative_binomial",
                              "The probability of so many failures before k successes.")
      .Inputs(
          {kSample, {"k", "The numbers of successes."}, {"p", "The probabilities of success."}});
  Define<LogGammaPoisson>("_random_pdf_generalized_negative_binomial",
                          "The probability of counts in negative binomial distributions.")
      .Inputs({kSample, {"mu", "The means."}, {"alpha", "The dispersions."}});
  Define<LogDirichlet, 1>("_random_pdf_dirichlet",
                          "The density of Dirichlet distributions, over the last axis.")
      .Inputs({kSample, {"alpha", "The concentrations, along the last axis."}});
});

}  // namespace
}  // namespace mxnet
