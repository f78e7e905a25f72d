#include "imperative/schedule.h"

#include "engine/engine.h"
#include "kernel/cpu/sparse/cast.h"
#include "kernel/on_device.h"
#include "ndarray/occupied_memory.h"
#include "ndarray/transfer.h"
#include "operator/dispatch.h"

namespace mxnet {
namespace {

// Whether input `index` is also an output, as the operator allows. FInplaceOption speaks of output
// 0. An operator that takes a group of inputs for each of many outputs, as the optimizers do,
// allows the same within every group.
bool IsInPlace(const OpAttrs& attrs, const NDArray& input, int index,
               std::span<const NDArray> outputs) {
  const auto is_at = [&](int output, int position) {
    return input.IsSameMemory(outputs[output]) && input.dtype() == outputs[output].dtype() &&
           attrs.op().inplace.contains(position);
  };
  if (is_at(0, index)) return true;
  if (!attrs.op().is_variadic) return false;
  const int group_size = attrs.num_inputs() / attrs.num_outputs();
  return index < group_size * attrs.num_outputs() && is_at(index / group_size, index % group_size);
}

// Whether the kernel would write an output over something that it still needs.
bool HasHazard(const OpAttrs& attrs, std::span<const NDArray> inputs,
               std::span<const NDArray> outputs) {
  OccupiedMemory written;
  for (const NDArray& output : outputs) {
    if (written.Overlaps(output)) return true;
    written.Add(output);
  }
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (written.Overlaps(inputs[i]) && !IsInPlace(attrs, inputs[i], i, outputs)) return true;
  }
  return false;
}

void RunSafely(const Kernel& kernel, const OpAttrs& attrs, std::span<const NDArray> inputs,
               std::span<const NDArray> outputs, bool is_train, RandomStream random) {
  NDArrays diverted;
  if (HasHazard(attrs, inputs, outputs)) {
    for (const NDArray& output : outputs) {
      diverted.push_back(Temporary(output.spec(), output.context()));
    }
  }
  kernel.Run(attrs, inputs, diverted.empty() ? outputs : diverted, is_train, random);
  for (size_t i = 0; i < diverted.size(); ++i) OnDevice<cpu::CopyArray>(diverted[i], outputs[i]);
}

}  // namespace

void Schedule(const OpAttrsPtr& attrs, const Signature& signature, std::span<const NDArray> inputs,
              std::span<const NDArray> outputs, bool is_train) {
  const Context context = outputs.front().context();
  const Kernel kernel = Dispatch(signature, context);
  RandomStream stream;
  if (kernel.resources.random) stream = ReserveRandomStreams(context, 1);

  engine::Dependencies dependencies;
  engine::Cost cost = {
      .work = kernel.work, .stream = gpu::ComputeStreamOf(context), .waits = kernel.waits};
  for (int i = 0; i < std::ssize(inputs); ++i) {
    dependencies.push_back(attrs->Mutates(i, is_train) ? inputs[i].AsUpdated()
                                                       : inputs[i].AsRead());
    cost.bytes += inputs[i].footprint();
  }
  for (const NDArray& output : outputs) {
    dependencies.push_back(output.AsWritten());
    cost.bytes += output.footprint();
  }

  engine::Engine& engine = engine::Engine::Get();
  const auto run_now = [&] { RunSafely(kernel, *attrs, inputs, outputs, is_train, stream); };
  if (engine.TryInline(run_now, dependencies, cost)) return;
  // Detached, so that a queued call keeps no tape alive, and no worker ever destroys one.
  engine.Enqueue(
      [=, inputs = Detached(inputs), outputs = Detached(outputs)] {
        RunSafely(kernel, *attrs, inputs, outputs, is_train, stream);
      },
      dependencies, cost);
}

}  // namespace mxnet
