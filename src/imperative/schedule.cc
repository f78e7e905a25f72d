#include "imperative/schedule.h"

#include <algorithm>

#include "engine/engine.h"
#include "kernel/cpu/sparse/cast.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"
#include "operator/dispatch.h"

namespace mxnet {
namespace {

// FInplaceOption speaks of output 0. An operator that takes a group of inputs for each of many
// outputs, as the optimizers do, allows the same within every group.
bool IsDeclaredInPlace(const OpAttrs& attrs, int input, int output) {
  if (output > 0 && !attrs.op().is_variadic) return false;
  const int group_size = attrs.num_inputs() / attrs.num_outputs();
  const int position = input - (output * group_size);
  return (output == 0 || (position >= 0 && position < group_size)) &&
         attrs.op().inplace.contains(position);
}

// Whether the kernel would write output `index` over something that it still needs.
bool IsHazard(const OpAttrs& attrs, std::span<const NDArray> inputs,
              std::span<const NDArray> outputs, size_t index) {
  const NDArray& output = outputs[index];
  for (int i = 0; i < std::ssize(inputs); ++i) {
    // The first test is the quick one, and there may be hundreds of inputs and of outputs.
    if (&output.chunk() != &inputs[i].chunk() && output.chunk().is_versioned()) continue;
    if (!output.Overlaps(inputs[i])) continue;
    const bool is_declared = IsDeclaredInPlace(attrs, i, static_cast<int>(index)) &&
                             output.IsSameMemory(inputs[i]) && output.dtype() == inputs[i].dtype();
    if (!is_declared) return true;
  }
  return std::ranges::any_of(outputs.first(index),
                             [&](const NDArray& other) { return output.Overlaps(other); });
}

void RunSafely(const Kernel& kernel, const OpAttrs& attrs, std::span<const NDArray> inputs,
               std::span<const NDArray> outputs, bool is_train, RandomStream random) {
  NDArrays diverted;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!IsHazard(attrs, inputs, outputs, i)) continue;
    if (diverted.empty()) diverted = Detached(outputs);
    diverted[i] = Temporary(outputs[i].spec(), outputs[i].context());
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
