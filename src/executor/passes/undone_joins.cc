#include "executor/passes/undone_joins.h"

#include <algorithm>
#include <ranges>

namespace mxnet {

Values UndoneJoin(Program& program, const OpAttrs& attrs, std::span<const Value> inputs,
                  std::span<const ArraySpec> outputs) {
  if (attrs.op().name != "_split_v2" || inputs[0].shape().rank() != 1) return {};
  const auto calls = std::views::reverse(program.calls());
  const auto join = std::ranges::find_if(calls, [&](const Step& call) {
    return call.attrs->op().name == "Concat" && call.outputs[0] == inputs[0].id;
  });
  if (join == calls.end() || !std::ranges::equal(program.SpecsOf(join->inputs), outputs)) return {};
  Values parts;
  for (const int id : join->inputs) parts.push_back(program.value(id));
  // A view gives each result a number of its own.
  for (Value& part : parts) part = Call("_copy", {part});
  return parts;
}

}  // namespace mxnet
