#include "objects.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct Params split_params(const char** list) {
  struct Params params = {0};
  for (; list != NULL && *list != NULL; list += 2) {
    CHECK(params.count < kMaxParams);
    params.keys[params.count] = list[0];
    params.values[params.count++] = list[1];
  }
  return params;
}

static int count_handles(void** handles) {
  int count = 0;
  while (handles != NULL && handles[count] != NULL) ++count;
  return count;
}

NDArrayHandle typed_array(int dtype, int rank, const int64_t* shape, const void* values) {
  size_t size = 1;
  for (int axis = 0; axis < rank; ++axis) size *= shape[axis];
  NDArrayHandle handle;
  OK(MXNDArrayCreateEx64(shape, rank, kCpu, 0, 0, dtype, &handle));
  OK(MXNDArraySyncCopyFromCPU(handle, values, size));
  return handle;
}

NDArrayHandle array(int rank, const int64_t* shape, const float* values) {
  return typed_array(kFloat32, rank, shape, values);
}

void free_arrays(NDArrayHandle* handles) {
  for (; *handles != NULL; ++handles) OK(MXNDArrayFree(*handles));
}

void free_symbols(SymbolHandle* handles) {
  for (; *handles != NULL; ++handles) OK(MXSymbolFree(*handles));
}

bool has_shape(NDArrayHandle handle, int rank, const int64_t* shape) {
  int actual_rank;
  const int64_t* actual;
  OK(MXNDArrayGetShapeEx64(handle, &actual_rank, &actual));
  return actual_rank == rank && memcmp(actual, shape, rank * sizeof *shape) == 0;
}

bool agree(const float* actual, size_t count, const float* expected) {
  for (size_t i = 0; i < count; ++i) {
    if (fabsf(actual[i] - expected[i]) <= 1e-5f * fabsf(expected[i])) continue;
    printf("element %zu is %.8g; expected %.8g\n", i, actual[i], expected[i]);
    return false;
  }
  return true;
}

bool holds(NDArrayHandle handle, size_t count, const float* expected) {
  float* actual = malloc(count * sizeof *actual);
  OK(MXNDArraySyncCopyToCPU(handle, actual, count));
  const bool result = agree(actual, count, expected);
  free(actual);
  return result;
}

bool lists(uint32_t count, const char** strings, const char* expected) {
  char actual[1024] = "";
  size_t used = 0;
  for (uint32_t i = 0; i < count; ++i) {
    used += snprintf(actual + used, sizeof actual - used, i > 0 ? " %s" : "%s", strings[i]);
    CHECK(used < sizeof actual);
  }
  if (strcmp(actual, expected) == 0) return true;
  printf("the list is '%s'\n", actual);
  return false;
}

AtomicSymbolCreator op(const char* name) {
  OpHandle handle;
  OK(NNGetOpHandle(name, &handle));
  return handle;
}

NDArrayHandle invoke(const char* name, NDArrayHandle* inputs, const char** params) {
  struct Params split = split_params(params);
  int count = 0;
  NDArrayHandle* outputs = NULL;
  OK(MXImperativeInvoke(op(name), count_handles(inputs), inputs, &count, &outputs, split.count,
                        split.keys, split.values));
  CHECK(count == 1);
  return outputs[0];
}

SymbolHandle variable(const char* name) {
  SymbolHandle handle;
  OK(MXSymbolCreateVariable(name, &handle));
  return handle;
}

SymbolHandle node(const char* op_name, const char* name, SymbolHandle* inputs,
                  const char** params) {
  struct Params split = split_params(params);
  SymbolHandle handle;
  OK(MXSymbolCreateAtomicSymbol(op(op_name), split.count, split.keys, split.values, &handle));
  OK(MXSymbolCompose(handle, name, count_handles(inputs), NULL, inputs));
  return handle;
}
