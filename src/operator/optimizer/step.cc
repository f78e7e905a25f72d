#include "operator/optimizer/step.h"

#include "operator/common_rules.h"

namespace mxnet::optimizer {
namespace {

// Keeps the count of inputs within an int, so that it reaches the general check intact.
constexpr int64_t kMaxWeights = 1 << 20;

int CountWeights(const OpAttrs& attrs) {
  return static_cast<int>(attrs.params<StepParams>().num_weights);
}

// For an input that only holds a few numbers.
void InferNumbersType(TypeInference& types, int input) {
  RequireFloat(types.input(input));
  if (types.input(input) == DType::kUnknown) types.SetInput(input, DType::kFloat32);
}

}  // namespace

void StepParams::Check() const {
  Require(num_weights > 0 && num_weights <= kMaxWeights, "cannot update ", num_weights, " weights");
  const auto check_length = [&](const auto& list, std::string_view what) {
    if (!list) return;
    Require(std::ssize(*list) == num_weights, "got ", list->size(), " ", what, " for ", num_weights,
            " weights");
  };
  check_length(learning_rates, "learning rates");
  check_length(weight_decays, "weight decays");
  check_length(schedules, "etas");
  check_length(step_counts, "step counts");
}

cpu::StepSettings StepParams::SettingsOf(int weight) const {
  cpu::StepSettings settings = *this;  // NOLINT(cppcoreguidelines-slicing): that is the purpose.
  if (learning_rates) settings.learning_rate = (*learning_rates)[weight];
  if (weight_decays) settings.weight_decay = (*weight_decays)[weight];
  if (schedules) settings.schedule = (*schedules)[weight];
  if (step_counts) settings.step_count = (*step_counts)[weight];
  if (!corrects_bias) settings.step_count = 0;
  return settings;
}

void Rate(StepFields& fields) {
  fields.Required("lr", &StepParams::learning_rate, "The learning rate.");
}

void Momentum(StepFields& fields) {
  fields.Optional("momentum", &StepParams::momentum, "0", "The share of `mom` that is kept.");
}

void Decay(StepFields& fields) {
  fields.Optional("wd", &StepParams::weight_decay, "0", "The weight decay.");
}

void Scale(StepFields& fields) {
  fields.Optional("rescale_grad", &StepParams::gradient_scale, "1", "A factor for the gradient.");
}

void Limit(StepFields& fields) {
  fields.Optional("clip_gradient", &StepParams::gradient_limit, "-1",
                  "The largest magnitude of the rescaled gradient. If negative, there is none.");
}

void Lazy(StepFields& fields) {
  fields.Optional(
      "lazy_update", &StepParams::lazy_update, "True",
      "Update only the rows that a row_sparse gradient stores, provided that any states "
      "have the weight's storage type and that there is no float32 copy.");
}

void AdamMeans(StepFields& fields) {
  fields.Optional("beta1", &StepParams::momentum, "0.9", "The share of `mean` that is kept.");
  fields.Optional("beta2", &StepParams::square_momentum, "0.999",
                  "The share of `var` that is kept.");
  fields.Optional("epsilon", &StepParams::epsilon, "1e-8", "Added to the root of `var`.");
}

void Rates(StepFields& fields) {
  fields.Required("lrs", &StepParams::learning_rates, "The learning rate of each weight.");
}

void Decays(StepFields& fields) {
  fields.Required("wds", &StepParams::weight_decays, "The weight decay of each weight.");
}

void Count(StepFields& fields) {
  fields.Optional("num_weights", &StepParams::num_weights, "1", "The number of weights.");
}

int Layout::CountInputs(const OpAttrs& attrs) const {
  return (CountWeights(attrs) * stride()) + shared;
}

std::string Layout::InputName(const OpAttrs& attrs, int index) const {
  if (const int from_end = CountInputs(attrs) - index; from_end <= shared) {
    if (shared == 1) return "rescale_grad";
    return from_end == 2 ? "lrs" : "wds";
  }
  SmallVector<std::string_view, 5> names = {"weight", "grad"};
  if (states == 1) names.push_back("mom");
  if (states == 2) names = {"weight", "grad", "mean", "var"};
  names.push_back("weight32");
  return Text(names[index % stride()], "_", index / stride());
}

Indices Layout::Mutated(const OpAttrs& attrs) const {
  Indices mutated;
  for (int i = 0; i < CountWeights(attrs) * stride(); ++i) {
    if (i % stride() >= 2) mutated.push_back(i);
  }
  return mutated;
}

void Layout::InferShapes(ShapeInference& shapes) const {
  for (int weight = 0; weight < shapes.num_outputs(); ++weight) {
    const int first = weight * stride();
    Shape shape;
    for (int i = first; i < first + stride(); ++i) shape.Merge(shapes.input(i));
    shape.Merge(shapes.output(weight));
    for (int i = first; i < first + stride(); ++i) shapes.SetInput(i, shape);
    shapes.SetOutput(weight, shape);
  }
}

void Layout::InferTypes(TypeInference& types) const {
  for (int weight = 0; weight < types.num_outputs(); ++weight) {
    const int first = weight * stride();
    const int end_of_alike = first + (has_master ? 2 : stride());
    DType dtype = types.input(first);
    for (int i = first; i < end_of_alike && dtype == DType::kUnknown; ++i) dtype = types.input(i);
    if (dtype == DType::kUnknown) dtype = types.output(weight);
    RequireFloat(dtype);
    for (int i = first; i < first + stride(); ++i) {
      types.SetInput(i, i < end_of_alike ? dtype : DType::kFloat32);
    }
    types.SetOutput(weight, dtype);
  }
  for (int i = types.num_inputs() - shared; i < types.num_inputs(); ++i) InferNumbersType(types, i);
}

std::vector<cpu::Step> Layout::StepsOf(const KernelCall& call) const {
  std::vector<cpu::Step> steps(call.outputs.size());
  for (int weight = 0; weight < std::ssize(steps); ++weight) {
    const auto inputs = call.inputs.subspan(static_cast<size_t>(weight) * stride(), stride());
    cpu::Step& step = steps[weight];
    step.settings = call.params<StepParams>().SettingsOf(weight);
    step.weight = has_master ? inputs.back() : inputs[0];
    step.grad = inputs[1];
    for (const Tensor& state : inputs.subspan(2, states)) step.states.push_back(state);
    step.result = has_master ? inputs.back() : call.outputs[weight];
    if (has_master) step.copy = call.outputs[weight];
  }
  return steps;
}

void InferNumbersShape(ShapeInference& shapes, int input, int64_t count) {
  if (shapes.input(input).size() != count) shapes.SetInput(input, {count});
}

// As Register<Params>, which would need a struct, and so a set of templates, for each operator.
OpDefinition RegisterWithFields(std::string_view name, std::string_view doc,
                                std::initializer_list<DeclareFields> fields) {
  Op& op = AddOp(name, doc);
  StepFields list(op.fields);
  for (const DeclareFields declare : fields) declare(list);
  op.params_type = &typeid(StepParams);
  op.make_params = [](const void* defaults) -> std::shared_ptr<void> {
    return defaults != nullptr
               ? std::make_shared<StepParams>(*static_cast<const StepParams*>(defaults))
               : std::make_shared<StepParams>();
  };
  op.check_params = [](const void* params) { static_cast<const StepParams*>(params)->Check(); };
  return OpDefinition(op).MixedPrecision(Precision::kAsGiven);
}

OpDefinition ForManyWeights(OpDefinition definition, std::string_view inputs_doc, FCount count,
                            FName name) {
  return definition.Inputs({}, count)
      .VariadicInputs({"data", inputs_doc}, /*count_field=*/{})
      .Outputs({"output"}, nullptr, CountWeights)
      .Names(name, nullptr);
}

}  // namespace mxnet::optimizer
