// Finding and replacing patterns among the steps of one phase. These passes run after the gradient
// has been added, so the operators that they put in need none.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "executor/plan/program.h"

namespace mxnet {

class StepIndex {
 public:
  // `kept` are the values that something beyond these steps reads.
  StepIndex(Program& program, std::vector<Step>& steps, const ValueIds& kept);

  Program& program() const { return program_; }
  int size() const { return static_cast<int>(steps_.size()); }
  // Null if the step has been replaced or removed.
  const Step* at(int position) const;
  // Whether there is such a step, and it is a dense call of the operator `name`.
  bool Is(int position, std::string_view name) const;

  // Positions, or kNoStep.
  static constexpr int kNoStep = -1;
  int WriterOf(int value) const;
  // The one step that reads the value, if it reads it once and the value is not kept.
  int SoleReaderOf(int value) const;
  const std::vector<int>& ReadersOf(int value) const { return readers_[value]; }
  bool IsKept(int value) const { return is_kept_[value]; }
  bool IsUnused(int value) const { return readers_[value].empty() && !is_kept_[value]; }
  // Whether it is kept, or read by a step whose position is not marked in `group`.
  bool IsWantedBeyond(int value, const std::vector<bool>& group) const;
  // Whether no step changes any of these in place, so that a step which reads them may move.
  // The operands of a sparse call are not steady either, which keeps every pass away from it.
  bool AreSteady(const Indices& values) const;

  // The index goes on describing the steps as they were, until Commit makes the changes.
  void Replace(int position, std::vector<Step> steps);
  void Remove(int position) { Replace(position, {}); }
  void Commit();

 private:
  Program& program_;
  std::vector<Step>& steps_;
  std::vector<int> writers_;
  std::vector<std::vector<int>> readers_;
  std::vector<bool> is_kept_;
  std::vector<bool> is_unsteady_;
  std::unordered_map<int, std::vector<Step>> replacements_;
};

}  // namespace mxnet
