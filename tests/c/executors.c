#include "executors.h"

static uint32_t count_names(const char** names) {
  uint32_t count = 0;
  while (names != NULL && names[count] != NULL) ++count;
  return count;
}

SymbolHandle node_on(const char* op_name, const char* name, const char** inputs,
                     const char** params) {
  SymbolHandle variables[kMaxBound] = {0};
  for (uint32_t i = 0; i < count_names(inputs); ++i) variables[i] = variable(inputs[i]);
  SymbolHandle result = node(op_name, name, variables, params);
  free_symbols(variables);
  return result;
}

SymbolHandle product_symbol(void) {
  return node_on("elemwise_mul", "product", PARAMS("a", "b"), NULL);
}

SymbolHandle dense_symbol(void) {
  return node_on("FullyConnected", "fc", PARAMS("data"), PARAMS("num_hidden", "2"));
}

SymbolHandle batch_norm_symbol(void) {
  return node_on("BatchNorm", "bn", PARAMS("data"), PARAMS("momentum", "0.5"));
}

SymbolHandle take_symbol(void) {
  return node_on("take", "take", PARAMS("a", "b"), PARAMS("mode", "raise"));
}

static void copy_handles(NDArrayHandle* target, uint32_t count, const NDArrayHandle* source) {
  CHECK(count < kMaxBound);
  for (uint32_t i = 0; i < kMaxBound; ++i) target[i] = i < count ? source[i] : NULL;
}

static void keep_arrays(struct Bound* bound, NDArrayHandle* args, NDArrayHandle* grads,
                        NDArrayHandle* states) {
  copy_handles(bound->args, bound->num_args, args);
  copy_handles(bound->grads, bound->num_args, grads);
  copy_handles(bound->states, bound->num_states, states);
}

int simple_bind(SymbolHandle symbol, struct Binding b, struct Bound* bound) {
  struct Buffer no_buffer = {.count = -1};
  struct Buffer* buffer = b.buffer != NULL ? b.buffer : &no_buffer;
  const char** names;
  NDArrayHandle *pooled, *args, *grads, *states;
  const int status = MXExecutorSimpleBindEx(
      symbol, kCpu, 0, count_names(b.group_names), b.group_names, LIST(int, kCpu, kCpu),
      LIST(int, 1, 1), b.num_reqs, b.req_names, b.reqs, count_names(b.shape_names), b.shape_names,
      b.sizes, b.starts, count_names(b.dtype_names), b.dtype_names, b.dtypes,
      count_names(b.stype_names), b.stype_names, b.stypes, count_names(b.shared_names),
      b.shared_names, &buffer->count, buffer->names, buffer->arrays, &names, &pooled,
      &bound->num_args, &args, &grads, &bound->num_states, &states, b.shared, &bound->executor);
  if (status != 0) return status;
  keep_arrays(bound, args, grads, states);
  if (b.buffer != NULL) {
    free_arrays(buffer->arrays);
    copy_handles(buffer->arrays, buffer->count, pooled);
    for (int i = 0; i < buffer->count; ++i) buffer->names[i] = names[i];
  }
  return 0;
}

int reshape(struct Binding b, struct Bound* bound) {
  NDArrayHandle *args, *grads, *states;
  const int status = MXExecutorReshapeEx(
      b.partial_shaping, b.allow_up_sizing, kCpu, 0, count_names(b.group_names), b.group_names,
      LIST(int, kCpu, kCpu), LIST(int, 1, 1), count_names(b.shape_names), b.shape_names, b.sizes,
      b.starts, &bound->num_args, &args, &grads, &bound->num_states, &states, b.shared,
      &bound->executor);
  if (status == 0) keep_arrays(bound, args, grads, states);
  return status;
}

void free_bound(struct Bound* bound) {
  OK(MXExecutorFree(bound->executor));
  free_arrays(bound->args);
  free_arrays(bound->states);
  for (uint32_t i = 0; i < bound->num_args; ++i) free_arrays(HANDLES(bound->grads[i]));
}

void fill(NDArrayHandle handle, size_t count, const float* values) {
  OK(MXNDArraySyncCopyFromCPU(handle, values, count));
}

NDArrayHandle only_output(ExecutorHandle executor) {
  uint32_t count;
  NDArrayHandle* outputs;
  OK(MXExecutorOutputs(executor, &count, &outputs));
  CHECK(count == 1);
  return outputs[0];
}

bool output_holds(ExecutorHandle executor, size_t count, const float* expected) {
  NDArrayHandle output = only_output(executor);
  const bool result = holds(output, count, expected);
  OK(MXNDArrayFree(output));
  return result;
}
