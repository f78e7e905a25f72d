// A graph as one operator. A CachedOpHandle is a CachedGraph from `new`.
#include "c_api/arguments.h"
#include "c_api/callbacks.h"
#include "c_api/results.h"
#include "executor/cached_graph.h"
#include "executor/planning_flags.h"
#include "imperative/invoke.h"
#include "mxnet/c_api/executor.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

void Create(SymbolHandle handle, const Attrs& flags, CachedOpHandle* out) {
  MXNET_NOT_NULL(handle, out);
  for (const Attr& flag : flags) RequirePlanningFlag(flag.key);
  // A copy, so that the caller may go on changing the symbol while other threads make plans.
  *out = new CachedGraph(SymbolOf(handle).Compose().outputs());
}

void Call(CachedOpHandle handle, int num_inputs, NDArrayHandle* inputs, int* num_outputs,
          NDArrayHandle** outputs, const int** out_stypes) {
  MXNET_NOT_NULL(handle);
  const InUse in_use(handle);
  const CachedGraph& graph = *static_cast<const CachedGraph*>(handle);
  const NDArrays operands = ArraysOf(inputs, num_inputs, "inputs");
  const auto run = [&](std::span<const NDArray> out) {
    NDArrays results = graph.Call({.inputs = operands});
    // Not written in place: a copy converts, and refuses an array that autograd is recording.
    for (size_t i = 0; i < out.size(); ++i) results[i] = CopyInto(results[i], out[i]);
    return results;
  };
  RunIntoOutputs(static_cast<int>(graph.heads().size()), run, num_outputs, outputs, out_stypes);
}

}  // namespace

int MXCreateCachedOp(SymbolHandle handle, CachedOpHandle* out) {
  return Guard([&] { Create(handle, {}, out); });
}

int MXCreateCachedOpEx(SymbolHandle handle, int num_flags, const char** keys, const char** vals,
                       CachedOpHandle* out) {
  return Guard([&] { Create(handle, AttrsOf(keys, vals, num_flags), out); });
}

int MXFreeCachedOp(CachedOpHandle handle) { return InUse::Free<CachedGraph>(handle); }

int MXInvokeCachedOp(CachedOpHandle handle, int num_inputs, NDArrayHandle* inputs, int* num_outputs,
                     NDArrayHandle** outputs) {
  return Guard([&] { Call(handle, num_inputs, inputs, num_outputs, outputs, nullptr); });
}

int MXInvokeCachedOpEx(CachedOpHandle handle, int num_inputs, NDArrayHandle* inputs,
                       int* num_outputs, NDArrayHandle** outputs, const int** out_stypes) {
  return Guard([&] {
    MXNET_NOT_NULL(out_stypes);
    Call(handle, num_inputs, inputs, num_outputs, outputs, out_stypes);
  });
}
