// Decides where each value of a program lives.
#pragma once

#include <cstdint>
#include <vector>

#include "executor/plan/program.h"

namespace mxnet {

// The forward or the backward part of a program.
struct Phase {
  ValueIds given;    // Set by the caller, and only read.
  ValueIds results;  // Written to the caller's arrays.
  std::vector<Step> steps;
};

struct Location {
  enum class Home : uint8_t {
    kNowhere,  // No step sets it.
    kInput,
    kOutput,
    kOutputGrad,
    kInputGrad,
    kSavedArena,      // Lives from the forward phase until the frame is dropped.
    kTemporaryArena,  // Lives while one phase runs.
    kSparse,          // An array of its own, since its size depends on its values.
  };

  Home home = Home::kNowhere;
  int64_t place = 0;  // The index of an array, or the byte offset in an arena.
};

// The arrays of Home::kSparse. The first few are saved for the backward phase.
struct SparseValues {
  std::vector<ArraySpec> specs;
  size_t num_saved = 0;
};

struct MemoryPlan {
  std::vector<Location> locations;  // For each value.
  SparseValues sparse;
  int64_t saved_bytes = 0;
  int64_t forward_bytes = 0;
  int64_t backward_bytes = 0;
};

// Removes the view steps, which need not run, and adds a copy for each result that cannot be
// computed in its own array. `saved` lists all that must outlive the forward phase; the backward
// phase leaves it intact, and so can run again. Unless `reuses`, values share only through views.
MemoryPlan PlanMemory(Program& program, Phase& forward, Phase& backward, const ValueIds& saved,
                      bool reuses);

}  // namespace mxnet
