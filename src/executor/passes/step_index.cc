#include "executor/passes/step_index.h"

#include <algorithm>
#include <ranges>

namespace mxnet {

StepIndex::StepIndex(Program& program, std::vector<Step>& steps, const ValueIds& kept)
    : program_(program),
      steps_(steps),
      writers_(program.num_values(), kNoStep),
      readers_(program.num_values()),
      is_kept_(program.num_values()),
      is_unsteady_(program.num_values()) {
  for (const int id : kept) is_kept_[id] = true;
  for (int position = 0; position < size(); ++position) {
    const Step& step = steps[position];
    for (const int id : step.outputs) writers_[id] = position;
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      readers_[step.inputs[i]].push_back(position);
      if (step.attrs->Mutates(i, program.is_train())) is_unsteady_[step.inputs[i]] = true;
    }
    if (!program.IsSparse(step)) continue;
    for (const int id : step.inputs) is_unsteady_[id] = true;
    for (const int id : step.outputs) is_unsteady_[id] = true;
  }
  // A change to a view is a change to its source, and to all its other views.
  const auto share = [&](const Step& step) {
    if (!step.attrs->op().is_view) return;
    const bool is_unsteady = is_unsteady_[step.inputs[0]] || is_unsteady_[step.outputs[0]];
    is_unsteady_[step.inputs[0]] = is_unsteady_[step.outputs[0]] = is_unsteady;
  };
  std::ranges::for_each(std::views::reverse(steps), share);
  std::ranges::for_each(steps, share);
}

const Step* StepIndex::at(int position) const {
  return position == kNoStep || replacements_.contains(position) ? nullptr : &steps_[position];
}

bool StepIndex::Is(int position, std::string_view name) const {
  return at(position) != nullptr && at(position)->attrs->op().name == name &&
         !program_.IsSparse(*at(position));
}

int StepIndex::WriterOf(int value) const { return writers_[value]; }

int StepIndex::SoleReaderOf(int value) const {
  return readers_[value].size() == 1 && !is_kept_[value] ? readers_[value][0] : kNoStep;
}

bool StepIndex::IsWantedBeyond(int value, const std::vector<bool>& group) const {
  return is_kept_[value] ||
         std::ranges::any_of(readers_[value], [&](int at) { return !group[at]; });
}

bool StepIndex::AreSteady(const Indices& values) const {
  return std::ranges::none_of(values, [&](int id) -> bool { return is_unsteady_[id]; });
}

void StepIndex::Replace(int position, std::vector<Step> steps) {
  replacements_[position] = std::move(steps);
}

void StepIndex::Commit() {
  std::vector<Step> steps;
  for (int position = 0; position < size(); ++position) {
    if (const auto found = replacements_.find(position); found != replacements_.end()) {
      steps.insert(steps.end(), found->second.begin(), found->second.end());
    } else {
      steps.push_back(std::move(steps_[position]));
    }
  }
  steps_ = std::move(steps);
}

}  // namespace mxnet
