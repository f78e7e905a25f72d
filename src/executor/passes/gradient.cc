#include "executor/passes/gradient.h"

#include <algorithm>
#include <ranges>

namespace mxnet {
namespace {

Values ValuesOf(Program& program, const Indices& ids) {
  Values values;
  for (const int id : ids) values.push_back(program.value(id));
  return values;
}

}  // namespace

std::vector<Step> CallsOnTape(const Program& program, const ValueIds& sources) {
  std::vector<bool> is_tracked(program.num_values());
  for (const int id : sources) is_tracked[id] = true;
  std::vector<Step> tape;
  for (const Step& call : program.calls()) {
    if (call.attrs->op().stops_gradient) continue;
    if (std::ranges::none_of(call.inputs, [&](int id) -> bool { return is_tracked[id]; })) continue;
    for (const int id : call.outputs) is_tracked[id] = true;
    tape.push_back(call);
  }
  return tape;
}

ValueIds SavedValues(std::span<const Step> tape) {
  ValueIds saved;
  const auto keep = [&](const Indices& ids, Slots slots) {
    for (int i = 0; i < std::ssize(ids); ++i) {
      if (slots.contains(i)) saved.push_back(ids[i]);
    }
  };
  for (const Step& call : tape) {
    const Saves saves = SavesOf(*call.attrs);
    keep(call.inputs, saves.inputs);
    keep(call.outputs, saves.outputs);
  }
  return saved;
}

ValueIds AddGradients(Program& program, std::span<const Step> tape, const ValueIds& sources,
                      const ValueIds& heads, const ValueIds& head_grads) {
  std::vector<bool> is_tracked(program.num_values());
  for (const int id : sources) is_tracked[id] = true;
  for (const Step& call : tape) {
    for (const int id : call.outputs) is_tracked[id] = true;
  }

  std::vector<Value> totals(program.num_values());
  const auto contribute = [&](int id, Value grad) {
    if (grad) totals[id] = totals[id] ? Call("elemwise_add", {totals[id], grad}) : grad;
  };
  for (size_t i = 0; i < heads.size(); ++i) contribute(heads[i], program.value(head_grads[i]));

  for (const Step& call : std::views::reverse(tape)) {
    Values grads;
    for (const int id : call.outputs) grads.push_back(totals[id]);
    if (std::ranges::none_of(grads, &Value::operator bool)) continue;
    SmallVector<bool, 8> needs;
    for (const int id : call.inputs) needs.push_back(is_tracked[id]);
    const Values results = GradientCall::Differentiate(
        program, {{*call.attrs}, program.SpecsOf(call.inputs), program.SpecsOf(call.outputs)},
        {ValuesOf(program, call.inputs), ValuesOf(program, call.outputs), grads, needs,
         program.is_train()});
    for (size_t i = 0; i < results.size(); ++i) contribute(call.inputs[i], results[i]);
  }

  ValueIds grads;
  for (const int id : sources) {
    grads.push_back((totals[id] ? totals[id] : Full(program, program.SpecOf(id), 0)).id);
  }
  return grads;
}

}  // namespace mxnet
