#include "executor/plan/memory_plan.h"

#include <algorithm>
#include <numeric>

#include "executor/plan/arena_allocator.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

// A compiler assumes that other pairs of types never overlap.
bool MayShareMemory(DType one, DType other) {
  const auto is_byte = [](DType dtype) { return dtype == DType::kUint8 || dtype == DType::kInt8; };
  return one == other || (is_byte(one) && is_byte(other));
}

using Home = Location::Home;

// Values that share memory form a group, which one of them leads and holds the location of.
class MemoryPlanner {
 public:
  MemoryPlanner(Program& program, bool reuses) : program_(program), reuses_(reuses) { Grow(); }

  MemoryPlan Run(Phase& forward, Phase& backward, const ValueIds& saved) {
    MemoryPlan plan;
    Connect(forward, Home::kInput, Home::kOutput);
    ArenaAllocator saved_arena;
    for (const int id : saved) {
      if (!IsPlaced(id)) Place(id, Home::kSavedArena, saved_arena);
    }
    sparse_.num_saved = sparse_.specs.size();
    plan.saved_bytes = saved_arena.size();
    plan.forward_bytes = PlaceTemporaries(forward.steps);

    Connect(backward, Home::kOutputGrad, Home::kInputGrad);
    plan.backward_bytes = PlaceTemporaries(backward.steps);
    for (int id = 0; id < program_.num_values(); ++id) plan.locations.push_back(LocationOf(id));
    plan.sparse = std::move(sparse_);
    return plan;
  }

 private:
  void Grow() {
    const auto old_size = std::ssize(leaders_);
    leaders_.resize(program_.num_values());
    std::iota(leaders_.begin() + old_size, leaders_.end(), old_size);
    locations_.resize(leaders_.size());
  }

  int LeaderOf(int id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }
  Location& LocationOf(int id) { return locations_[LeaderOf(id)]; }
  bool IsPlaced(int id) { return LocationOf(id).home != Home::kNowhere; }
  int64_t BytesOf(int id) const { return program_.SpecOf(id).bytes(); }
  bool IsSparse(int id) const { return program_.SpecOf(id).is_sparse(); }

  void Place(int id, Home home, ArenaAllocator& arena) {
    if (!IsSparse(id)) {
      LocationOf(id) = {home, arena.Take(BytesOf(id))};
      return;
    }
    LocationOf(id) = {Home::kSparse, std::ssize(sparse_.specs)};
    sparse_.specs.push_back(program_.SpecOf(id));
  }

  // Ties a phase's ends to the caller's arrays.
  void Connect(Phase& phase, Home given_home, Home result_home) {
    for (int64_t i = 0; i < std::ssize(phase.given); ++i) {
      LocationOf(phase.given[i]) = {given_home, i};
    }
    std::erase_if(phase.steps, [&](const Step& step) {
      if (program_.IsView(step)) leaders_[step.outputs[0]] = LeaderOf(step.inputs[0]);
      return program_.IsView(step);
    });
    for (int64_t i = 0; i < std::ssize(phase.results); ++i) {
      int result = phase.results[i];
      if (IsPlaced(result)) {
        result = program_.AddValue(program_.SpecOf(result)).id;
        Grow();
        phase.steps.push_back({ParseOp(GetOp("_copyto")), {phase.results[i]}, {result}});
      }
      LocationOf(result) = {result_home, i};
    }
  }

  // For each leader, the last of `steps` that touches its group.
  std::vector<size_t> LastUses(const std::vector<Step>& steps) {
    std::vector<size_t> last_uses(leaders_.size());
    for (size_t i = 0; i < steps.size(); ++i) {
      for (const int id : steps[i].inputs) last_uses[LeaderOf(id)] = i;
      for (const int id : steps[i].outputs) last_uses[LeaderOf(id)] = i;
    }
    return last_uses;
  }

  // Whether the step's first output can take the memory of a temporary that dies at this step.
  bool CanOverwrite(const Step& step, int input) {
    const int output = step.outputs[0];
    if (IsPlaced(input) || IsSparse(input) || IsSparse(output) ||
        BytesOf(input) != BytesOf(output) ||
        !MayShareMemory(program_.SpecOf(input).dtype, program_.SpecOf(output).dtype)) {
      return false;
    }
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const bool is_shared = LeaderOf(step.inputs[i]) == LeaderOf(input);
      if (is_shared && !step.attrs->op().inplace.contains(i)) return false;
    }
    return true;
  }

  void WorkInPlace(const std::vector<Step>& steps) {
    const std::vector<size_t> last_uses = LastUses(steps);
    for (size_t i = 0; i < steps.size(); ++i) {
      const auto* const dying = std::ranges::find_if(steps[i].inputs, [&](int input) {
        return last_uses[LeaderOf(input)] == i && CanOverwrite(steps[i], input);
      });
      // The output leads, because it may have a place already, and it lives longer.
      if (dying != steps[i].inputs.end()) leaders_[LeaderOf(*dying)] = steps[i].outputs[0];
    }
  }

  // Returns the size of the phase's arena.
  int64_t PlaceTemporaries(const std::vector<Step>& steps) {
    if (reuses_) WorkInPlace(steps);
    const std::vector<size_t> last_uses = LastUses(steps);
    std::vector<ValueIds> dying(steps.size());
    ArenaAllocator arena;
    for (size_t i = 0; i < steps.size(); ++i) {
      for (const int id : steps[i].outputs) {
        if (IsPlaced(id)) continue;
        Place(id, Home::kTemporaryArena, arena);
        if (reuses_ && !IsSparse(id)) dying[last_uses[LeaderOf(id)]].push_back(id);
      }
      for (const int id : dying[i]) arena.Give(LocationOf(id).place, BytesOf(id));
    }
    return arena.size();
  }

  Program& program_;
  bool reuses_;
  ValueIds leaders_;
  std::vector<Location> locations_;
  SparseValues sparse_;
};

}  // namespace

MemoryPlan PlanMemory(Program& program, Phase& forward, Phase& backward, const ValueIds& saved,
                      bool reuses) {
  return MemoryPlanner(program, reuses).Run(forward, backward, saved);
}

}  // namespace mxnet
