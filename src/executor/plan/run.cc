#include "executor/plan/run.h"

#include <algorithm>

#include "engine/engine.h"
#include "engine/profiler.h"
#include "ndarray/transfer.h"
#include "storage/poison.h"

namespace mxnet {
namespace {

// A version counts whole engine operations, so it says nothing of an array that this one is in the
// middle of writing. Kernels see such an array without one, and so cache nothing derived from it.
void HideVersion(NDArray& array) {
  if (array.is_sparse()) return;  // Its parts have none.
  const auto chunk = std::make_shared<Chunk>(static_cast<std::byte*>(array.tensor().address),
                                             array.bytes(), array.context());
  array = NDArray(chunk, 0, array.spec());
}

// Leaves a step nothing of the temporary arena but its own operands.
void PoisonAllBut(std::span<const NDArray> operands, const NDArray& arena) {
  if (arena.bytes() == 0 || arena.context().type == DeviceType::kGpu) return;
  storage::Poison(arena.tensor().address, arena.bytes());
  for (const NDArray& operand : operands) {
    if (operand.bytes() > 0) storage::Unpoison(operand.tensor().address, operand.bytes());
  }
}

void RunInstructions(const Plan& plan, std::span<const Plan::Instruction> instructions,
                     const PlanArrays& arrays, RandomStream random) {
  const profiler::InPlan in_plan;
  SmallVector<NDArray, 12> operands;
  for (const auto& [step, kernel, random_offset] : instructions) {
    operands.clear();
    for (const int id : step.inputs) operands.push_back(arrays.Locate(plan, id));
    for (const int id : step.outputs) operands.push_back(arrays.Locate(plan, id));
    const std::span<const NDArray> all = operands;
    if (storage::kPoisons) PoisonAllBut(all, arrays.temporary_arena);
    kernel.Run(*step.attrs, all.first(step.inputs.size()), all.subspan(step.inputs.size()),
               plan.is_train, random + random_offset);
  }
}

// This also allocates each array, which must not be left to a capture.
Replays::Addresses AddressesOf(const PlanArrays& arrays) {
  Replays::Addresses addresses;
  const auto add = [&](const NDArray& array) {
    addresses.push_back(array && array.bytes() > 0 ? array.tensor().address : nullptr);
  };
  for (const NDArrays* group :
       {&arrays.inputs, &arrays.outputs, &arrays.output_grads, &arrays.input_grads}) {
    std::ranges::for_each(*group, add);
  }
  add(arrays.saved_arena);
  add(arrays.temporary_arena);
  return addresses;
}

// Adds the arrays that live only while the phase runs.
void Prepare(const Plan& plan, const Plan::Run& run, PlanArrays& arrays) {
  for (size_t i = 0; i < run.mutates.size(); ++i) {
    if (run.mutates[i]) HideVersion(arrays.inputs[i]);
  }
  arrays.temporary_arena = MakeArena(run.arena_bytes, arrays.context);
  for (const ArraySpec& spec : std::span(plan.sparse.specs).subspan(arrays.sparse.size())) {
    arrays.sparse.push_back(Temporary(spec, arrays.context));
  }
}

void Execute(const Plan& plan, const Plan::Run& run, PlanArrays arrays,
             NDArrays PlanArrays::* results, RandomStream random) {
  for (NDArray& result : arrays.*results) HideVersion(result);
  Prepare(plan, run, arrays);
  if (!run.replays || run.replays->has_given_up() || profiler::Recorded() != 0) {
    RunInstructions(plan, run.instructions, arrays, random);
    return;
  }
  run.replays->Run(AddressesOf(arrays), [&](bool is_captured) {
    // A replay meets other values, so it must use nothing that was derived from these.
    for (NDArray& input : arrays.inputs) {
      if (is_captured && input) HideVersion(input);
    }
    RunInstructions(plan, run.instructions, arrays, random);
  });
}

// `shared` is what every part depends on.
void PushParts(const std::shared_ptr<const Plan>& plan, const Plan::Run& run,
               const PlanArrays& arrays, const engine::Dependencies& shared, engine::Cost cost,
               RandomStream random) {
  const auto order = std::make_shared<engine::Var>();
  const auto running = std::make_shared<PlanArrays>(arrays);
  for (const Plan::Part& part : plan->backward_parts) {
    engine::Dependencies dependencies = shared;
    dependencies.push_back(
        {order.get(), part.begin == 0 ? engine::Access::kOverwrite : engine::Access::kUpdate});
    for (const size_t i : part.begun_grads)
      dependencies.push_back(arrays.input_grads[i].AsWritten());
    for (const size_t i : part.resumed_grads) {
      dependencies.push_back(arrays.input_grads[i].AsUpdated());
    }
    const auto body = [plan, &run, &part, running, random] {
      if (part.begin == 0) Prepare(*plan, run, *running);
      for (const size_t i : part.begun_grads) HideVersion(running->input_grads[i]);
      const auto instructions = std::span(run.instructions).first(part.end).subspan(part.begin);
      RunInstructions(*plan, instructions, *running, random);
    };
    engine::Engine::Get().Push(body, std::move(dependencies), cost);
    // The caller must get on to its collectives, and a finished gradient on to its accumulator.
    cost.bytes = 0;
    cost.priority = -1;
  }
}

void Push(const std::shared_ptr<const Plan>& plan, const Plan::Run& run, PlanArrays arrays,
          NDArrays PlanArrays::* results) {
  engine::Dependencies dependencies;
  dependencies.reserve(arrays.inputs.size() + arrays.input_grads.size() +
                       (2 * arrays.outputs.size()) + 1);
  engine::Cost cost = {
      .work = run.work, .stream = gpu::ComputeStreamOf(arrays.context), .waits = run.waits};
  const auto declare = [&](const NDArray& array, engine::Dependency (NDArray::*access)() const) {
    if (!array) return;
    dependencies.push_back((array.*access)());
    cost.bytes += array.footprint();
  };
  for (size_t i = 0; i < arrays.inputs.size(); ++i) {
    declare(arrays.inputs[i], run.mutates[i] ? &NDArray::AsUpdated : &NDArray::AsRead);
  }
  const auto forward_access = &run == &plan->forward ? &NDArray::AsWritten : &NDArray::AsRead;
  declare(arrays.saved_arena, forward_access);
  for (const NDArray& array : arrays.sparse) declare(array, forward_access);
  for (const NDArray& array : arrays.outputs) declare(array, forward_access);
  for (const NDArray& array : arrays.output_grads) declare(array, &NDArray::AsRead);

  RandomStream random;
  if (run.num_random_streams > 0) {
    random = ReserveRandomStreams(arrays.context, run.num_random_streams);
  }
  if (&run != &plan->forward && !plan->backward_parts.empty()) {
    PushParts(plan, run, arrays, dependencies, cost, random);
    return;
  }
  for (const NDArray& array : arrays.input_grads) declare(array, &NDArray::AsWritten);
  engine::Engine& engine = engine::Engine::Get();
  // The copy keeps the variables alive. A queued operation's are kept by the engine.
  if (engine.TryInline([&] { Execute(*plan, run, arrays, results, random); }, dependencies, cost)) {
    return;
  }
  engine.Enqueue([plan, &run, arrays = std::move(arrays), results,
                  random]() mutable { Execute(*plan, run, std::move(arrays), results, random); },
                 dependencies, cost);
}

}  // namespace

NDArray PlanArrays::Locate(const Plan& plan, int value) const {
  const auto [home, place] = plan.locations[value];
  const ArraySpec& spec = plan.specs[value];
  const auto view = [&](const NDArray& array) {
    return array.is_sparse() ? array : array.Part(0, spec);
  };
  switch (home) {
    case Location::Home::kInput:
      return view(inputs[place]);
    case Location::Home::kOutput:
      return view(outputs[place]);
    case Location::Home::kOutputGrad:
      return view(output_grads[place]);
    case Location::Home::kInputGrad:
      return view(input_grads[place]);
    case Location::Home::kSavedArena:
      return saved_arena.Part(place, spec);
    case Location::Home::kTemporaryArena:
      return temporary_arena.Part(place, spec);
    case Location::Home::kSparse:
      return sparse[place];
    case Location::Home::kNowhere:
      break;
  }
  Fail("the plan uses a value that it never computes");
}

void PushForward(const std::shared_ptr<const Plan>& plan, PlanArrays arrays) {
  Push(plan, plan->forward, std::move(arrays), &PlanArrays::outputs);
}

void PushBackward(const std::shared_ptr<const Plan>& plan, PlanArrays arrays) {
  if (!plan->backward) Fail("the plan has no backward phase");
  Push(plan, *plan->backward, std::move(arrays), &PlanArrays::input_grads);
}

NDArray MakeArena(int64_t bytes, Context context) {
  return Temporary({{bytes}, DType::kUint8}, context);
}

}  // namespace mxnet
