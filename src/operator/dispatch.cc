#include "operator/dispatch.h"

#include <algorithm>

#include "engine/profiler.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/sparse/cast.h"
#include "kernel/on_device.h"
#include "operator/gpu_kernels.h"
#include "operator/half_kernels.h"
#include "operator/inference.h"
#include "operator/route.h"
#include "operator/within.h"
#include "storage/gpu_pool.h"

namespace mxnet {
namespace {

void CopyKernel(const KernelCall& call) { OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]); }

bool AreEmpty(std::span<const NDArray> arrays) {
  return std::ranges::all_of(arrays, [](const NDArray& array) {
    return array.is_sparse() ? array.size() == 0 : array.bytes() == 0;
  });
}

bool HasHalves(std::span<const ArraySpec> specs) {
  return std::ranges::any_of(specs, IsHalf, &ArraySpec::dtype);
}

Specs Widened(std::span<const ArraySpec> specs) {
  Specs widened(specs.begin(), specs.end());
  for (ArraySpec& spec : widened) spec.dtype = ComputeDType(spec.dtype);
  return widened;
}

// Arrays of 16-bit floats are replaced by uninitialised ones of float32.
NDArrays Widened(std::span<const NDArray> arrays) {
  NDArrays widened;
  for (const NDArray& array : arrays) {
    widened.push_back(
        IsHalf(array.dtype())
            ? Temporary({array.shape(), DType::kFloat32, array.stype()}, array.context())
            : array.Detached());
  }
  return widened;
}

int64_t WorkOf(const Signature& signature) {
  const FWork work = signature.attrs.op().work;
  if (work != nullptr && !signature.is_sparse()) return work(signature);
  // How much a sparse array stores is not known yet, and its shape may be vast.
  constexpr int64_t kMaxElements = int64_t{1} << 49;
  int64_t elements = 0;
  for (const auto specs : {signature.inputs, signature.outputs}) {
    for (const ArraySpec& spec : specs) {
      elements = std::min(elements + std::min(spec.shape.size(), kMaxElements), kMaxElements);
    }
  }
  return elements;
}

Resources ResourcesOf(const Kernel& kernel, const OpAttrs& attrs, DeviceType device) {
  const Op& op = attrs.op();
  if (op.resource_request_ex != nullptr) {
    return op.resource_request_ex(
        attrs, device,
        kernel.compute_ex != nullptr ? DispatchMode::kComputeEx : DispatchMode::kCompute);
  }
  return op.resource_request != nullptr ? op.resource_request(attrs) : Resources();
}

bool WidensHalves(const Signature& signature) {
  const bool widens = signature.is_sparse() ? StorageFormOf(signature).widens_halves
                                            : signature.attrs.op().widens_halves;
  return widens && (HasHalves(signature.inputs) || HasHalves(signature.outputs));
}

Kernel ChooseForCpu(const Signature& signature) {
  const Op& op = signature.attrs.op();
  Kernel kernel;
  if (signature.is_sparse()) {
    kernel.compute_ex = StorageFormOf(signature).compute;
  } else {
    const auto special = std::ranges::find_if(
        op.special_kernels, [&](const SpecialKernel& each) { return each.accepts(signature); });
    if (special != op.special_kernels.end()) kernel.compute_ex = special->compute;
    kernel.compute = op.is_view ? CopyKernel : op.cpu_compute;
  }
  Require(kernel.compute != nullptr || kernel.compute_ex != nullptr, op.name,
          ": there is no kernel for this call");
  kernel.resources = ResourcesOf(kernel, signature.attrs, DeviceType::kCpu);
  kernel.work = WorkOf(signature);
  return kernel;
}

Kernel DispatchOnCpu(const Signature& signature) {
  if (!WidensHalves(signature)) return ChooseForCpu(signature);
  const Specs inputs = Widened(signature.inputs);
  const Specs outputs = Widened(signature.outputs);
  Kernel kernel = ChooseForCpu({{signature.attrs}, inputs, outputs});
  kernel.widens = true;
  return kernel;
}

Kernel DispatchOnGpu(const Signature& signature) {
  if (signature.attrs.op().is_view && !signature.is_sparse()) return {.compute = CopyKernel};
  const std::optional<GpuKernel> found = FindGpuKernel(signature);
  if (!found) {
    Kernel kernel = DispatchOnCpu(signature);
    kernel.goes_through_host = kernel.waits = true;
    WarnOfDetour(signature);
    return kernel;
  }
  const GpuTraits& traits = found->traits;
  Kernel kernel = {.compute = found->compute,
                   .compute_ex = found->compute_ex,
                   .widens = !traits.takes_halves && WidensHalves(signature),
                   .waits = traits.waits != nullptr && traits.waits(signature)};
  kernel.resources = ResourcesOf(kernel, signature.attrs, DeviceType::kGpu);
  kernel.resources.scratch = true;  // A GPU's kernels have no other memory to work in.
  return kernel;
}

void RunChosen(const Kernel& kernel, const KernelCallEx& call) {
  if (kernel.compute_ex != nullptr) {
    kernel.compute_ex(call);
    return;
  }
  SmallVector<Tensor, 8> tensors;
  for (const NDArray& array : call.inputs) tensors.push_back(array.tensor());
  for (const NDArray& array : call.outputs) tensors.push_back(array.tensor());
  const std::span<const Tensor> all = tensors;
  kernel.compute({{call.attrs},
                  all.first(call.inputs.size()),
                  all.subspan(call.inputs.size()),
                  call.is_train,
                  call.scratch,
                  call.random});
}

void RunWidened(const Kernel& kernel, const KernelCallEx& call) {
  if (RunOnHalves(call)) return;
  const NDArrays inputs = Widened(call.inputs);
  const NDArrays outputs = Widened(call.outputs);
  for (size_t i = 0; i < inputs.size(); ++i) OnDevice<cpu::CopyArray>(call.inputs[i], inputs[i]);
  RunChosen(kernel, {{call.attrs}, inputs, outputs, call.is_train, call.scratch, call.random});
  for (const int i : call.attrs.mutated_inputs()) {
    if (call.attrs.Mutates(i, call.is_train)) OnDevice<cpu::CopyArray>(inputs[i], call.inputs[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) OnDevice<cpu::CopyArray>(outputs[i], call.outputs[i]);
}

void RunWhereItMust(const Kernel& kernel, const KernelCallEx& call) {
  const auto run = kernel.widens ? RunWidened : RunChosen;
  if (kernel.goes_through_host) {
    RunThroughHost(call, [&](const KernelCallEx& on_host) { run(kernel, on_host); });
  } else {
    run(kernel, call);
  }
}

// The time of a call on a GPU is from an idle stream to an idle stream.
int64_t ProfilerTime() {
  if (gpu::Stream* const stream = gpu::Stream::Current()) stream->Finish();
  return profiler::Now();
}

void Profile(const Op& op, int64_t start) {
  const int64_t end = ProfilerTime();
  profiler::RecordOperator(op.name, start);
  if ((profiler::Recorded() & profiler::kMemory) == 0) return;
  const int device = storage::CurrentDevice();
  const bool is_on_cpu = device == storage::kPageable;
  profiler::Record({profiler::Event::Kind::kCounter, "Device Storage",
                    is_on_cpu ? "Memory: cpu/0" : Text("Memory: gpu/", device), end,
                    (is_on_cpu ? storage::Usage() : gpu::Usage(device)).in_use});
}

}  // namespace

Kernel Dispatch(const Signature& signature, Context context) {
  return context.type == DeviceType::kGpu ? DispatchOnGpu(signature) : DispatchOnCpu(signature);
}

void Kernel::Run(const OpAttrs& attrs, std::span<const NDArray> inputs,
                 std::span<const NDArray> outputs, bool is_train, RandomStream random) const {
  if (AreEmpty(outputs)) return;
  const KernelCallEx call = {{attrs}, inputs, outputs, is_train, Scratch(resources.scratch),
                             random};
  try {
    const bool is_profiled = profiler::Recorded() != 0;
    const int64_t start = is_profiled ? ProfilerTime() : 0;
    RunWhereItMust(*this, call);
    if (is_profiled) Profile(attrs.op(), start);
  } catch (const std::bad_alloc&) {
    Fail(NameInErrors(attrs), ": out of memory");
  } catch (const std::exception& error) {  // Libraries throw their own types.
    Fail(NameInErrors(attrs), ": ", error.what());
  }
}

void RunNested(const OpAttrs& attrs, std::span<const NDArray> inputs,
               std::span<const NDArray> outputs, bool is_train) {
  if (AreEmpty(outputs)) return;
  const Kernel kernel =
      Dispatch({{attrs}, SpecsOf(inputs), SpecsOf(outputs)}, outputs[0].context());
  RunWhereItMust(kernel,
                 {{attrs}, inputs, outputs, is_train, Scratch(kernel.resources.scratch), {}});
}

}  // namespace mxnet
