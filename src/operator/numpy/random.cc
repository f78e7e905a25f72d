// The distributions of np.random. Each of their parameters is a number or, where that is None, the
// next input. Most transform standard draws, which gives the parameters a gradient.
#include "kernel/cpu/convert.h"
#include "kernel/cpu/reduce.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"
#include "operator/numpy/draws.h"
#include "operator/tensor/elementwise.h"

namespace mxnet::numpy::random {
namespace {

// Only the two extremes come to the host.
void CheckOnGpu(const Domain& domain, const Tensor& input, Scratch scratch) {
  const storage::Buffer room = scratch.Take<double>(1);
  for (const cpu::Reduction reduction : {cpu::Reduction::kMin, cpu::Reduction::kMax}) {
    OnDevice<cpu::Reduce>(reduction, input.Reshaped({input.size()}),
                          {room.data(), {1}, DType::kFloat64}, scratch);
    double extreme = 0;
    gpu::Download(room.data(), &extreme, sizeof(extreme));
    domain.Admit(extreme);
  }
}

void WithinKernel(const KernelCall& call) {
  const auto& domain = call.params<Domain>();
  const Tensor& input = call.inputs[0];
  if (IsOnGpu()) {
    CheckOnGpu(domain, input, call.scratch);
  } else {
    DispatchReal(input.dtype, [&]<class T>(T) {
      for (int64_t i = 0; i < input.size(); ++i) domain.Admit(input.data<T>()[i]);
    });
  }
  OnDevice<cpu::Copy>(input, call.outputs[0]);
}

struct DrawParams {
  std::optional<double> first = 0;  // A distribution with one parameter has only the second.
  std::optional<double> second;
  std::optional<Dims> size;
  std::string ctx;
  DType dtype = DType::kFloat32;
  bool is_logit = false;

  int num_arrays() const { return static_cast<int>(!first) + static_cast<int>(!second); }
};

// One call of a distribution.
class Draw {
 public:
  // With `is_batch`, the size goes before the parameters' shape instead of including it.
  Draw(const Parts& call, const DrawParams& params, bool is_batch) : call_(call), params_(params) {
    Shape each = Shape::Scalar();
    for (const Value input : call.inputs) each = BroadcastShapes(each, input.shape());
    const Shape size = SizeOf(params.size);
    const bool is_whole = !is_batch && size.rank() > 0;
    Require(!is_whole || BroadcastShapes(size, each) == size, "parameters of shape ", each,
            " do not broadcast to the size ", size);
    spec_ = {is_whole ? size : Spliced(each, 0, 0, size.dims()),
             params.dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32};
  }

  const DrawParams& params() const { return params_; }
  const Shape& shape() const { return spec_.shape; }
  bool has_arrays() const { return !call_.inputs.empty(); }

  Value First(const Domain& domain = {}) const { return Parameter(params_.first, 0, domain); }
  Value Second(const Domain& domain = {}) const {
    return Parameter(params_.second, params_.num_arrays() - 1, domain);
  }
  Value Standard(std::string_view op) const { return Drawn(call_.builder, op, spec_); }
  Value Exponential() const { return Standard("_random_exponential"); }
  // Straight from a sampler, for parameters that are numbers.
  Value Directly(std::string_view op, std::string_view first, std::string_view second) const {
    return Drawn(call_.builder, op, {spec_.shape, params_.dtype},
                 {{first, params_.first.value_or(0)}, {second, params_.second.value_or(0)}});
  }

 private:
  Value Parameter(std::optional<double> number, int input, const Domain& domain) const {
    if (!number) return domain.Admitted(Cast(call_.input(input), spec_.dtype));
    domain.Admit(*number);
    return Full(call_.builder, {Shape::Scalar(), spec_.dtype}, *number);
  }

  const Parts& call_;
  const DrawParams& params_;
  ArraySpec spec_;
};

Value Uniform(const Draw& draw) {
  if (!draw.has_arrays() && draw.params().first <= draw.params().second) {
    return draw.Directly("_random_uniform", "low", "high");
  }
  const Value low = draw.First();
  return Constant(low + ((draw.Second() - low) * draw.Standard("_random_uniform")));
}

Value Normal(const Draw& draw) {
  if (!draw.has_arrays()) return draw.Directly("_random_normal", "loc", "scale");
  return draw.First() + (draw.Second(NotNegative("scale")) * draw.Standard("_random_normal"));
}

Value Gamma(const Draw& draw) {
  if (!draw.has_arrays()) return draw.Directly("_random_gamma", "alpha", "beta");
  const Value shapes = BroadcastTo(draw.First(), draw.shape());
  const Value scales = BroadcastTo(draw.Second(), draw.shape());
  return Call("_sample_gamma", {shapes, scales}, {{"dtype", shapes.dtype()}});
}

Value Gumbel(const Draw& draw) {
  return draw.First() - (draw.Second(NotNegative("scale")) * Call("log", {draw.Exponential()}));
}

Value Logistic(const Draw& draw) {
  const Value numerator = draw.Exponential();
  const Value odds = numerator / draw.Exponential();
  return draw.First() + (draw.Second(NotNegative("scale")) * Call("log", {odds}));
}

Value Exponential(const Draw& draw) {
  return draw.Second(NotNegative("scale")) * draw.Exponential();
}

Value Rayleigh(const Draw& draw) {
  return draw.Second(NotNegative("scale")) * Call("sqrt", {draw.Exponential() * 2});
}

Value Pareto(const Draw& draw) {
  return Call("expm1", {draw.Exponential() / draw.Second(Positive("a"))});
}

Value Weibull(const Draw& draw) {
  return Call("exp", {Call("log", {draw.Exponential()}) / draw.Second(Positive("a"))});
}

Value Power(const Draw& draw) {
  return Constant(Call("exp", {-draw.Exponential() / draw.Second(Positive("a"))}));
}

Value Bernoulli(const Draw& draw) {
  const Value probability = draw.params().is_logit
                                ? Call("sigmoid", {draw.Second()})
                                : draw.Second({"prob", 0, 1, "a number from 0 to 1"});
  return Call("broadcast_lesser", {draw.Standard("_random_uniform"), probability});
}

struct Law {
  const char* first;  // The parameters' names.
  const char* second;
  Value (*draw)(const Draw&);
  const char* second_default = "None";
  bool has_ctx = true;
  bool has_dtype = false;
};

template <const Law& kLaw>
struct LawParams : DrawParams {
  static void Declare(Fields<LawParams>& fields) {
    constexpr std::string_view kDoc = "A number, or None for an input.";
    if (kLaw.first != nullptr) fields.Optional(kLaw.first, &DrawParams::first, "None", kDoc);
    fields.Optional(kLaw.second, &DrawParams::second, kLaw.second_default, kDoc);
    DeclareSize(fields);
    if (kLaw.has_ctx) DeclareContext(fields);
    if (kLaw.has_dtype) fields.Optional("dtype", &DrawParams::dtype, "float32", "A float type.");
  }

  void Check() const {
    Require(IsFloat(dtype), "dtype is ", dtype, "; expected a floating-point one");
  }
};

constexpr Law kUniform{.first = "low", .second = "high", .draw = Uniform, .has_dtype = true};
constexpr Law kNormal{.first = "loc", .second = "scale", .draw = Normal, .has_dtype = true};
constexpr Law kGamma{.first = "shape", .second = "scale", .draw = Gamma, .has_dtype = true};
constexpr Law kGumbel{"loc", "scale", Gumbel};
constexpr Law kLogistic{"loc", "scale", Logistic};
constexpr Law kExponential{nullptr, "scale", Exponential, "1"};
constexpr Law kRayleigh{nullptr, "scale", Rayleigh, "1"};
constexpr Law kPareto{nullptr, "a", Pareto};
constexpr Law kWeibull{nullptr, "a", Weibull};
constexpr Law kPower{.first = nullptr, .second = "a", .draw = Power, .has_ctx = false};

template <const Law& kLaw, bool kIsBatch>
Values DrawByLaw(const Parts& call) {
  return {kLaw.draw(Draw(call, call.params<LawParams<kLaw>>(), kIsBatch))};
}

template <const Law& kLaw, bool kIsBatch = false>
OpDefinition RegisterLaw(std::string_view name, std::string_view doc) {
  using Params = LawParams<kLaw>;
  const FCount count = [](const OpAttrs& attrs) { return attrs.params<Params>().num_arrays(); };
  const InputInfo first{"input1", "The first parameter that is not given as a number."};
  OpDefinition definition = ByParts<DrawByLaw<kLaw, kIsBatch>>(Register<Params>(name, doc));
  if (kLaw.first == nullptr) {
    definition.Inputs({first}, count);
  } else {
    definition.Inputs({first, {"input2", "The second."}}, count);
  }
  return definition
      .InferType([](TypeInference& types) { types.SetOutput(0, types.params<Params>().dtype); })
      .MixedPrecision(Precision::kAsGiven);
}

struct BernoulliParams : DrawParams {
  std::optional<double> logit;

  static void Declare(Fields<BernoulliParams>& fields) {
    fields.Optional("prob", &DrawParams::second, "None", "The chance of 1, or None for an input.");
    fields.Optional("logit", &BernoulliParams::logit, "None", "Or the logarithm of its odds.");
    DeclareSize(fields);
    DeclareContext(fields);
    fields.Optional("dtype", &DrawParams::dtype, "float32", "The element type of the result.");
    fields.Required("is_logit", &DrawParams::is_logit, "Which of the two is given.");
  }

  void Check() const {
    Require(!(is_logit ? second : logit), is_logit ? "prob" : "logit", " is given; is_logit is ",
            is_logit);
  }
  DrawParams Chosen() const {
    DrawParams chosen = static_cast<const DrawParams&>(*this);
    if (is_logit) chosen.second = logit;
    return chosen;
  }
};

Values DrawBernoulli(const Parts& call) {
  return {Bernoulli(Draw(call, call.params<BernoulliParams>().Chosen(), /*is_batch=*/false))};
}

const OperatorFamily kFamily([] {
  Register<Domain>("_within", "A copy of the array, or an error if an element is out of range.")
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .InferType(SameFloatTypes)
      .Compute(WithinKernel)
      .Portable({.waits = Always})
      .WidenHalves()
      .Gradient(Saves{}, [](GradientCall& call) { call.Set(0, call.grad()); });

  RegisterLaw<kUniform>("_npi_uniform", "Draws from uniform distributions.");
  RegisterLaw<kUniform, true>("_npi_uniform_n", "Draws `size` from each uniform distribution.");
  RegisterLaw<kGamma>("_npi_gamma", "Draws from gamma distributions.");
  RegisterLaw<kPower>("_npi_powerd", "Draws from densities a * x^(a - 1) between 0 and 1.");
  // MXNet keeps the standard draws of these as a hidden output, and so numbers the first.
  for (OpDefinition definition : {
           RegisterLaw<kNormal>("_npi_normal", "Draws from normal distributions."),
           RegisterLaw<kNormal, true>("_npi_normal_n", "Draws `size` from each normal one."),
           RegisterLaw<kGumbel>("_npi_gumbel", "Draws from Gumbel distributions."),
           RegisterLaw<kLogistic>("_npi_logistic", "Draws from logistic distributions."),
           RegisterLaw<kExponential>("_npi_exponential", "Draws from exponential distributions."),
           RegisterLaw<kRayleigh>("_npi_rayleigh", "Draws from Rayleigh distributions."),
           RegisterLaw<kPareto>("_npi_pareto", "Draws from Lomax distributions."),
           RegisterLaw<kWeibull>("_npi_weibull", "Draws from Weibull distributions."),
       }) {
    definition.Outputs({"output0"});
  }

  ByParts<DrawBernoulli>(Register<BernoulliParams>("_npi_bernoulli", "Draws ones and zeros."))
      .Inputs({{"input1", "The probabilities or the logits, if not given as a number."}},
              [](const OpAttrs& attrs) {
                return attrs.params<BernoulliParams>().Chosen().num_arrays();
              })
      .InferType(
          [](TypeInference& types) { types.SetOutput(0, types.params<BernoulliParams>().dtype); })
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet::numpy::random
