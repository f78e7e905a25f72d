// An operator whose parameters follow from its inputs, so that one symbol serves every size. Those
// that follow from shapes are filled in as a plan is compiled, and then nothing of it remains. For
// those that follow from elements, the call waits.
#include <algorithm>
#include <vector>

#include "imperative/driven/size_formula.h"
#include "imperative/invoke.h"
#include "kernel/cpu/convert.h"
#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct SizedParams {
  std::string name;
  int64_t num_operands;
  int64_t num_args;
  std::vector<std::pair<std::string, SizeTemplate>> templates;
  OpAttrsPtr sample;  // Tells what does not depend on sizes, such as dtypes.

  static void Declare(Fields<SizedParams>& fields) {
    fields.Required("operator", &SizedParams::name, "The operator to apply.");
    fields.Required("num_operands", &SizedParams::num_operands,
                    "How many of the inputs it takes. Only formulas read the rest.");
    fields.Required("num_args", &SizedParams::num_args, "The number of inputs.");
  }

  void TakeOtherKeys(const Attrs& others) {
    Require(num_operands >= 0 && num_operands <= num_args, "num_operands is ", num_operands,
            "; expected 0 to ", num_args);
    Attrs attrs;
    for (const Attr& attr : others) {
      templates.emplace_back(attr.key, SizeTemplate(attr.value, num_args));
      attrs.emplace_back(attr.key, templates.back().second.Sample());
    }
    sample = Parsed(std::move(attrs));
    Require(sample->num_inputs() == num_operands, name, " takes ", sample->num_inputs(),
            " inputs, but num_operands is ", num_operands);
    Require(sample->mutated_inputs().empty() && !sample->is_driven(), name,
            " changes an input or waits for values, so its parameters must be fixed");
  }

  OpAttrsPtr Parsed(Attrs attrs) const {
    const Op& op = GetOp(name);
    if (!op.count_field.empty()) attrs.emplace_back(op.count_field, num_operands);
    return ParseOp(op, std::move(attrs));
  }

  // Null while something that a formula reads is unknown.
  OpAttrsPtr Resolved(SizeTemplate::Lookup lookup) const {
    Attrs attrs;
    for (const auto& [key, value] : templates) {
      const std::optional<std::string> text = value.Filled(lookup);
      if (!text) return nullptr;
      attrs.emplace_back(key, *text);
    }
    OpAttrsPtr resolved = Parsed(std::move(attrs));
    Require(resolved->num_inputs() == num_operands &&
                resolved->num_outputs() == sample->num_outputs() &&
                resolved->num_visible_outputs() == sample->num_visible_outputs(),
            "a formula changes how many inputs or outputs ", name, " has");
    return resolved;
  }
};

bool ReadsElements(const OpAttrs& attrs) {
  return std::ranges::any_of(attrs.params<SizedParams>().templates,
                             [](const auto& entry) { return entry.second.reads_elements(); });
}

std::optional<int64_t> SizeOf(const Shape& shape, const SizeSource& source) {
  if (source.is_element || !shape.has_rank()) return std::nullopt;
  const int64_t size = shape[NormalizeAxis(source.index, shape.rank())];
  return size == kUnknownDim ? std::nullopt : std::optional(size);
}

int64_t ElementOf(const NDArray& array, int64_t index) {
  Require(index >= 0 && index < array.size(), "a formula reads element ", index,
          " of an array of shape ", array.shape());
  int64_t element = 0;
  ViewOf(array.Detached(), {array.size()}).Rows(index, index + 1).Read([&](const Tensor& value) {
    cpu::Copy(value, {&element, {1}, DType::kInt64});
  });
  return element;
}

// Runs the rule of `inner` on the operands and the outputs. It may have hidden outputs too.
template <class Value>
void InferThrough(Inference<Value>& values, const OpAttrs& inner, void (*rule)(Inference<Value>&),
                  const Value& unknown) {
  std::vector<Value> inputs(inner.num_inputs(), unknown);
  std::vector<Value> outputs(inner.num_outputs(), unknown);
  for (int i = 0; i < inner.num_inputs(); ++i) inputs[i] = values.input(i);
  for (int i = 0; i < values.num_outputs(); ++i) outputs[i] = values.output(i);
  Inference<Value> inference(inner, inputs, outputs);
  Blame(inner.op().name, [&] { rule(inference); });
  for (int i = 0; i < inner.num_inputs(); ++i) values.SetInput(i, inputs[i]);
  for (int i = 0; i < values.num_outputs(); ++i) values.SetOutput(i, outputs[i]);
}

void InferSizedShape(ShapeInference& shapes) {
  const OpAttrsPtr inner = shapes.params<SizedParams>().Resolved(
      [&](const SizeSource& source) { return SizeOf(shapes.input(source.input), source); });
  if (inner) InferThrough(shapes, *inner, inner->op().infer_shape, Shape());
}

void InferSizedType(TypeInference& types) {
  const OpAttrs& inner = *types.params<SizedParams>().sample;
  InferThrough(types, inner, inner.op().infer_type, DType::kUnknown);
}

void ComposeSized(CompositionCall& call) {
  const OpAttrsPtr inner = call.params<SizedParams>().Resolved(
      [&](const SizeSource& source) { return SizeOf(call.input(source.input).shape(), source); });
  Require(inner != nullptr, "a formula reads elements, which a composition cannot wait for");
  Values operands;
  for (int i = 0; i < inner->num_inputs(); ++i) operands.push_back(call.input(i));
  const Values results = call.builder().Apply(inner, operands);
  for (int i = 0; i < inner->num_visible_outputs(); ++i) call.Set(i, results[i]);
}

NDArrays DriveSized(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const OpAttrsPtr inner = attrs.params<SizedParams>().Resolved([&](const SizeSource& source) {
    const NDArray& array = inputs[source.input];
    return source.is_element ? ElementOf(array, source.index) : SizeOf(array.shape(), source);
  });
  NDArrays results =
      Invoke(inner, inputs.first(inner->num_inputs()), {.context = inputs[0].context()});
  results.resize(inner->num_visible_outputs());
  return results;
}

PrecisionRule PrecisionOfInner(const OpAttrs& attrs) {
  const OpAttrs& inner = *attrs.params<SizedParams>().sample;
  const Op& op = inner.op();
  const PrecisionRule rule =
      op.precision_by_params != nullptr ? op.precision_by_params(inner) : op.precision;
  // A lone operand agrees with itself, whatever the dtypes of the inputs that formulas read.
  const bool has_nothing_to_widen = rule.precision == Precision::kWidest && inner.num_inputs() < 2;
  return has_nothing_to_widen ? PrecisionRule{Precision::kAsGiven} : rule;
}

const OperatorFamily kFamily([] {
  Register<SizedParams>("_sized",
                        "Applies an operator whose parameters, given as further keywords, hold "
                        "formulas in the inputs' sizes and elements.")
      .VariadicInputs({"data", "The operands, and then the arrays that only formulas read."})
      .Outputs({"output"}, nullptr,
               [](const OpAttrs& attrs) {
                 return attrs.params<SizedParams>().sample->num_visible_outputs();
               })
      .InferShape(InferSizedShape)
      .InferType(InferSizedType)
      .Compose(ComposeSized)
      .Drive(DriveSized)
      .DrivesIf(ReadsElements)
      .MixedPrecision(PrecisionOfInner);
});

}  // namespace
}  // namespace mxnet
