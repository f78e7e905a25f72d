#include "executor/passes/undone_joins.h"

#include <algorithm>

namespace mxnet {

Values UndoneJoin(Program& program, const OpAttrs& attrs, std::span<const Value> inputs,
                  std::span<const ArraySpec> outputs) {
  if (attrs.op().name != "_split_v2" || inputs[0].shape().rank() != 1) return {};
  // Each call's outputs are new values, so the calls are in the order of those.
  const std::vector<Step>& calls = program.calls();
  const auto output_of = [](const Step& call) { return call.outputs[0]; };
  const auto join = std::ranges::lower_bound(calls, inputs[0].id, {}, output_of);
  if (join == calls.end() || output_of(*join) != inputs[0].id ||
      join->attrs->op().name != "Concat" || join->inputs.size() != outputs.size() ||
      !std::ranges::equal(program.SpecsOf(join->inputs), outputs)) {
    return {};
  }
  Values parts;
  for (const int id : join->inputs) parts.push_back(program.value(id));
  // A view gives each result a number of its own.
  for (Value& part : parts) part = Call("_copy", {part});
  return parts;
}

}  // namespace mxnet
