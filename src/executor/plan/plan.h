// A graph compiled for one set of input specs and one mode. Immutable, so threads may share it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "executor/graph/graph.h"
#include "executor/plan/memory_plan.h"
#include "executor/plan/replays.h"
#include "operator/dispatch.h"

namespace mxnet {

struct CastPolicy;

struct PlanRequest {
  std::span<const Entry> heads;
  std::span<const Node* const> order;  // As TopologicalOrder gives it.
  std::span<const ArraySpec> inputs;
  std::span<const bool> needs_grad;  // For each input.
  bool is_train;
  Context context;
  const CastPolicy* casts = nullptr;  // For mixed precision.
};

struct Plan {
  struct Instruction {
    Step step;
    Kernel kernel;
    uint64_t random_offset;  // Among the streams that the run reserves.
  };

  // What one engine operation does.
  struct Run {
    std::vector<Instruction> instructions;
    int64_t arena_bytes = 0;
    int64_t work = 0;
    bool waits = false;  // For its GPU.
    uint64_t num_random_streams = 0;
    std::vector<bool> mutates;  // For each input.
    // Set if the run may become a CUDA graph. Only the turn of the plan's stream touches it.
    std::unique_ptr<Replays> replays = nullptr;
  };

  // Some of the backward phase's instructions, as an engine operation of their own.
  struct Part {
    size_t begin;
    size_t end;
    // The gradients that it touches, by their places among the sources.
    std::vector<size_t> begun_grads = {};
    std::vector<size_t> resumed_grads = {};
  };

  explicit Plan(const PlanRequest& request);

  bool is_train;
  std::vector<ArraySpec> specs;     // For each value. The first are the graph's inputs.
  std::vector<Location> locations;  // For each value.
  ValueIds outputs;
  ValueIds sources;  // The inputs that get gradients.
  ValueIds grads;    // For each source, if there is a backward phase.
  int64_t saved_bytes = 0;
  SparseValues sparse;

  Run forward;
  // Missing if some operator on the way has no gradient.
  std::optional<Run> backward;
  std::vector<Part> backward_parts;  // Empty if it runs as a whole.
  // The forward calls as autograd would have recorded them. What they save is either kept, or
  // can be worked out from what is kept by one of the restorations.
  std::vector<Step> tape;
  ValueIds saved;
  std::vector<Step> restorations;
};

}  // namespace mxnet
