#include <algorithm>
#include <map>
#include <numeric>

#include "executor/passes/fusion.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

// All that the outputs of a pure step depend on.
std::string KeyOf(const Step& step, const Program& program) {
  std::string key(step.attrs->op().name);
  for (const int id : step.inputs) key += Text(" ", id);
  // Some operators take their shape or dtype from their readers.
  for (const int id : step.outputs) key += ToString(program.SpecOf(id));
  for (const Attr& attr : step.attrs->text()) {
    if (!IsGraphKey(attr.key)) key += Text(" ", attr.key, "=", attr.value.size(), ":", attr.value);
  }
  return key;
}

}  // namespace

void MergeCommonSteps(StepIndex& index) {
  const Program& program = index.program();
  ValueIds originals(program.num_values());
  std::iota(originals.begin(), originals.end(), 0);
  std::map<std::string, Indices> known;
  for (int position = 0; position < index.size(); ++position) {
    Step step = *index.at(position);
    for (int& id : step.inputs) id = originals[id];
    // One array may feed two inputs, so a change to any value may be a change to another.
    if (Mutates(step, program)) known.clear();
    if (IsPure(step, index)) {
      const auto [first, is_new] = known.try_emplace(KeyOf(step, program), step.outputs);
      if (!is_new) {
        // These views are for the values that are kept.
        std::vector<Step> views;
        for (size_t i = 0; i < step.outputs.size(); ++i) {
          originals[step.outputs[i]] = first->second[i];
          if (!index.IsKept(step.outputs[i])) continue;
          views.push_back({ParseOp(GetOp("_copy")), {first->second[i]}, {step.outputs[i]}});
        }
        index.Replace(position, std::move(views));
        continue;
      }
    }
    if (step.inputs != index.at(position)->inputs) index.Replace(position, {step});
  }
}

}  // namespace mxnet
