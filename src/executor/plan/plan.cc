#include "executor/plan/plan.h"

#include <unordered_map>

#include "base/settings.h"
#include "distributed/job.h"
#include "executor/graph/cast_graph.h"
#include "executor/graph/graph_inference.h"
#include "executor/passes/batch_norms.h"
#include "executor/passes/channels_last.h"
#include "executor/passes/dead_steps.h"
#include "executor/passes/fusion.h"
#include "executor/passes/gradient.h"
#include "executor/plan/backward_parts.h"

namespace mxnet {
namespace {

ValueIds Joined(ValueIds first, const ValueIds& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Adds the graph's nodes to an empty program.
Phase Lower(const PlanRequest& request, Program& program, bool optimizes) {
  const GraphSpecs specs = InferGraphSpecs(request.order, request.inputs, request.casts);
  Phase phase;
  for (const ArraySpec& spec : request.inputs) phase.given.push_back(program.AddValue(spec).id);

  ChannelsLastBuilder builder(program, optimizes);
  InputCaster caster(request.casts);
  std::unordered_map<const Node*, Values> outputs;
  const auto value_of = [&](const Entry& entry) { return outputs[entry.node.get()][entry.index]; };
  int next_input = 0;
  for (const Node* node : request.order) {
    if (node->is_variable()) {
      outputs[node] = {builder.Wrap(program.value(next_input++))};
      continue;
    }
    Values inputs;
    for (const Entry& input : node->inputs) inputs.push_back(value_of(input));
    caster.Convert(*node->op, inputs);
    outputs[node] =
        Blame(node->name, [&] { return builder.Apply(node->op, inputs, specs.at(node)); });
  }
  for (const Entry& head : request.heads) phase.results.push_back(builder.Plain(value_of(head)).id);
  phase.steps = std::exchange(program.steps(), {});
  return phase;
}

std::optional<Phase> Differentiate(Program& program, const Plan& plan) {
  Phase phase;
  for (const int id : plan.outputs) {
    phase.given.push_back(program.AddValue(program.SpecOf(id).As(StorageType::kDense)).id);
  }
  try {
    phase.results = AddGradients(program, plan.tape, plan.sources, plan.outputs, phase.given);
  } catch (const Error&) {
    // Nobody may ever ask for that gradient. Whoever does goes over the tape, and is told there.
    return std::nullopt;
  }
  phase.steps = std::exchange(program.steps(), {});
  RemoveDeadSteps(phase.steps, phase.results, program);
  return phase;
}

Plan::Run ChooseKernels(const PlanRequest& request, const Program& program, const Phase& phase,
                        std::span<const Location> locations, int64_t arena_bytes) {
  Plan::Run run = {.arena_bytes = arena_bytes, .mutates = std::vector<bool>(request.inputs.size())};
  for (const Step& step : phase.steps) {
    const Kernel kernel =
        Dispatch({{*step.attrs}, program.SpecsOf(step.inputs), program.SpecsOf(step.outputs)},
                 request.context);
    run.instructions.push_back({step, kernel, run.num_random_streams});
    run.waits = run.waits || kernel.waits;
    if (kernel.resources.random) ++run.num_random_streams;
    if (__builtin_add_overflow(run.work, kernel.work, &run.work)) run.work = INT64_MAX;
    for (const int input : step.attrs->mutated_inputs()) {
      const Location& location = locations[step.inputs[input]];
      if (step.attrs->Mutates(input, request.is_train) && location.home == Location::Home::kInput) {
        run.mutates[location.place] = true;
      }
    }
  }
  if (program.is_for_gpu() && GetSetting(Setting::kUseCudaGraphs) != 0 && !run.waits &&
      run.num_random_streams == 0 && run.instructions.size() > 1) {
    run.replays = std::make_unique<Replays>();
  }
  return run;
}

}  // namespace

Plan::Plan(const PlanRequest& request) : is_train(request.is_train) {
  const bool optimizes = GetSetting(Setting::kOptimizePlans) != 0;
  Program program(is_train, request.context.processor());
  Phase forward_phase = Lower(request, program, optimizes);
  outputs = forward_phase.results;

  for (int i = 0; i < std::ssize(request.needs_grad); ++i) {
    if (request.needs_grad[i]) sources.push_back(i);
  }
  tape = CallsOnTape(program, sources);
  saved = SavedValues(tape);
  RemoveDeadSteps(forward_phase.steps, Joined(saved, outputs), program);

  const std::optional<Phase> gradient = Differentiate(program, *this);
  Phase backward_phase = gradient.value_or(Phase());
  if (optimizes) {
    if (!program.is_for_gpu()) {
      restorations = FuseBatchNorms(program, forward_phase, backward_phase, saved);
    }
    Fuse(program, forward_phase.steps, Joined(saved, outputs));
    Fuse(program, backward_phase.steps, backward_phase.results);
  }
  MemoryPlan memory = PlanMemory(program, forward_phase, backward_phase, saved, optimizes);
  locations = std::move(memory.locations);
  saved_bytes = memory.saved_bytes;
  sparse = std::move(memory.sparse);
  grads = backward_phase.results;

  forward = ChooseKernels(request, program, forward_phase, locations, memory.forward_bytes);
  if (gradient) {
    backward = ChooseKernels(request, program, backward_phase, locations, memory.backward_bytes);
  }
  for (int id = 0; id < program.num_values(); ++id) specs.push_back(program.SpecOf(id));
  if (backward && !backward->replays && distributed::HasPeers()) {
    // A quarter of a bucket, since the two do not end at the same gradients.
    backward_parts = CutBackward(*this, (GetSetting(Setting::kBucketKilobytes) << 10) / 4);
  }
}

}  // namespace mxnet
