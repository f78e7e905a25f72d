#include "mxnet/c_api/autograd.h"

#include "c_api/arguments.h"
#include "c_api/results.h"
#include "executor/graph/tape_symbol.h"
#include "imperative/variables.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

void RunBackward(uint32_t count, NDArrayHandle* output_handles, NDArrayHandle* ograd_handles,
                 const BackwardOptions& options) {
  const NDArrays heads = ArraysOf(output_handles, count, "output_handles");
  Backward(heads, OptionalArraysOf(ograd_handles, count), options);
}

}  // namespace

int MXAutogradSetIsRecording(int is_recording, int* prev) {
  return Guard([&] {
    MXNET_NOT_NULL(prev);
    *prev = std::exchange(ThreadMode().is_recording, is_recording != 0);
  });
}

int MXAutogradSetIsTraining(int is_training, int* prev) {
  return Guard([&] {
    MXNET_NOT_NULL(prev);
    *prev = std::exchange(ThreadMode().is_training, is_training != 0);
  });
}

int MXAutogradIsRecording(bool* curr) {
  return Guard([&] {
    MXNET_NOT_NULL(curr);
    *curr = ThreadMode().is_recording;
  });
}

int MXAutogradIsTraining(bool* curr) {
  return Guard([&] {
    MXNET_NOT_NULL(curr);
    *curr = ThreadMode().is_training;
  });
}

int MXAutogradMarkVariables(uint32_t num_var, NDArrayHandle* var_handles, uint32_t* reqs_array,
                            NDArrayHandle* grad_handles) {
  return Guard([&] {
    // On copies first, so that one bad variable leaves all as they were.
    NDArrays variables = ArraysOf(var_handles, num_var, "var_handles");
    const NDArrays grads = ArraysOf(grad_handles, num_var, "grad_handles");
    const std::span<uint32_t> reqs = ListOf(reqs_array, num_var, "reqs_array");
    for (uint32_t i = 0; i < num_var; ++i) MarkVariable(variables[i], grads[i], GradReqOf(reqs[i]));
    for (uint32_t i = 0; i < num_var; ++i) ArrayOf(var_handles[i]).set_tape(variables[i].tape());
  });
}

int MXNDArrayGetGrad(NDArrayHandle handle, NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    const TapeNode* const variable = VariableOf(ArrayOrNoneOf(handle));
    *out = variable != nullptr ? NewHandle(variable->grad) : nullptr;
  });
}

int MXNDArrayDetach(NDArrayHandle handle, NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    *out = NewHandle(ArrayOrNoneOf(handle).Detached());
  });
}

int MXNDArraySetGradState(NDArrayHandle handle, int state) {
  return Guard([&] {
    TapeNode* const variable = VariableOf(ArrayOf(handle));
    RequireArgument(variable != nullptr || state == 0, "the array is no variable");
    if (variable != nullptr) variable->has_fresh_grad = state != 0;
  });
}

int MXNDArrayGetGradState(NDArrayHandle handle, int* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    const TapeNode* const variable = VariableOf(ArrayOf(handle));
    *out = variable != nullptr && variable->has_fresh_grad;
  });
}

int MXAutogradComputeGradient(uint32_t num_output, NDArrayHandle* output_handles) {
  return Guard([&] { RunBackward(num_output, output_handles, nullptr, {}); });
}

int MXAutogradBackward(uint32_t num_output, NDArrayHandle* output_handles,
                       NDArrayHandle* ograd_handles, int retain_graph) {
  return Guard([&] {
    RunBackward(num_output, output_handles, ograd_handles, {.retain_graph = retain_graph != 0});
  });
}

int MXAutogradBackwardEx(uint32_t num_output, NDArrayHandle* output_handles,
                         NDArrayHandle* ograd_handles, uint32_t num_variables,
                         NDArrayHandle* var_handles, int retain_graph, int create_graph,
                         int is_train, NDArrayHandle** grad_handles, int** grad_stypes) {
  return Guard([&] {
    const BackwardOptions options = {retain_graph != 0, create_graph != 0, is_train != 0};
    if (num_variables == 0) {
      RequireArgument(!options.create_graph,
                      "create_graph needs variables, since a gradient buffer has no history");
      RunBackward(num_output, output_handles, ograd_handles, options);
      return;
    }
    MXNET_NOT_NULL(grad_handles, grad_stypes);
    const NDArrays heads = ArraysOf(output_handles, num_output, "output_handles");
    HandleList& grads = Keep(
        HandleList(OwnGradients(heads, OptionalArraysOf(ograd_handles, num_output),
                                ArraysOf(var_handles, num_variables, "var_handles"), options)));
    *grad_stypes = grads.storage_types();
    *grad_handles = grads.Give();
  });
}

int MXAutogradGetSymbol(NDArrayHandle handle, SymbolHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    *out = NewHandle(SymbolOfTape(ArrayOf(handle)));
  });
}
