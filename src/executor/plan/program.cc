#include "executor/plan/program.h"

#include <algorithm>

#include "executor/passes/undone_joins.h"
#include "operator/route.h"

namespace mxnet {
namespace {

Indices IdsOf(std::span<const Value> values) {
  Indices ids;
  for (const Value value : values) ids.push_back(value.id);
  return ids;
}

}  // namespace

Specs InferOutputs(const OpAttrs& attrs, std::span<const Value> inputs) {
  Specs output_specs(attrs.num_outputs());
  InferOutputs(attrs, SpecsOf(inputs), output_specs);
  return output_specs;
}

Specs Program::SpecsOf(const Indices& ids) const {
  Specs specs;
  for (const int id : ids) specs.push_back(specs_[id]);
  return specs;
}

bool Program::IsSparse(const Step& step) const {
  const auto is_sparse = [&](int id) { return specs_[id].is_sparse(); };
  return std::ranges::any_of(step.inputs, is_sparse) ||
         std::ranges::any_of(step.outputs, is_sparse);
}

Value Program::AddValue(const ArraySpec& spec) {
  specs_.push_back(spec);
  return value(num_values() - 1);
}

Values Program::Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs) {
  return Apply(attrs, inputs, InferOutputs(*attrs, inputs));
}

Values Program::Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs,
                      std::span<const ArraySpec> outputs) {
  const Route route = RouteOf({{*attrs}, mxnet::SpecsOf(inputs), outputs});
  if (route == Route::kParts) {
    return CompositionCall::Expand(*this, *attrs, inputs, outputs, is_train_);
  }
  Values results = UndoneJoin(*this, *attrs, inputs, outputs);
  if (!results.empty()) return results;
  if (route == Route::kWhole) {
    const bool was_inside = std::exchange(is_inside_call_, true);
    // A view gives each result a number of its own, even if the composition passed a value through.
    for (const Value part : CompositionCall::Expand(*this, *attrs, inputs, outputs, is_train_)) {
      results.push_back(Call("_copy", {part}));
    }
    is_inside_call_ = was_inside;
  } else {
    for (const ArraySpec& spec : outputs) results.push_back(AddValue(spec));
    steps_.push_back({attrs, IdsOf(inputs), IdsOf(results)});
  }
  if (!is_inside_call_) calls_.push_back({attrs, IdsOf(inputs), IdsOf(results)});
  return results;
}

}  // namespace mxnet
