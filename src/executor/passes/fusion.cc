#include "executor/passes/fusion.h"

#include <algorithm>
#include <limits>

namespace mxnet {
namespace {

// As it was given, or else the default.
std::string_view TextOf(const Step& step, std::string_view key) {
  const auto given = std::ranges::find(step.attrs->text(), key, &Attr::key);
  if (given != step.attrs->text().end()) return given->value;
  return std::ranges::find(step.attrs->op().fields, key, &Field::name)->default_text;
}

}  // namespace

void Fuse(Program& program, std::vector<Step>& steps, const ValueIds& kept) {
  for (const auto pass : {FuseEpilogues, FuseDepthwiseBlocks, FuseFixedBatchNorms}) {
    StepIndex index(program, steps, kept);
    pass(index);
    index.Commit();
  }
}

std::optional<std::pair<double, double>> BoundsOf(const Step& step) {
  const std::string_view name = step.attrs->op().name;
  if (name == "relu" || (name == "Activation" && Trim(TextOf(step, "act_type")) == "relu")) {
    return std::pair(0, std::numeric_limits<double>::infinity());
  }
  double low = 0;
  double high = 0;
  const bool is_clip = name == "clip" && ParseValue(TextOf(step, "a_min"), low) &&
                       ParseValue(TextOf(step, "a_max"), high) && low <= high;
  return is_clip ? std::optional(std::pair(low, high)) : std::nullopt;
}

bool IsPlainSum(const Step& step, const Program& program) {
  const std::string_view name = step.attrs->op().name;
  const auto is_whole = [&](int id) {
    return program.SpecOf(id) == program.SpecOf(step.outputs[0]);
  };
  return (name == "elemwise_add" || name == "broadcast_add" || name == "add_n") &&
         step.inputs.size() == 2 && std::ranges::all_of(step.inputs, is_whole);
}

}  // namespace mxnet
