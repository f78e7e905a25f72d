#include "scaler.h"

#include <stdio.h>
#include <stdlib.h>

#include "objects.h"

enum { kMost = 8 };

typedef int (*Callback)(void);
#define CALLBACK(function) ((Callback)(void (*)(void))(function))

struct Property {
  float factor;
  bool is_sparse;
  char fault[32];
  int operators;
  void* contexts[10];
  int needed[4];
};

static struct ScalerLog history;

#define NOTE(line, ...) snprintf((line) + strlen(line), sizeof(line) - strlen(line), __VA_ARGS__)

static bool has_fault(void* state, const char* fault) {
  return strcmp(((struct Property*)state)->fault, fault) == 0;
}

static size_t size_of(NDArrayHandle handle) {
  int rank;
  const int* sizes;
  OK(MXNDArrayGetShapeEx(handle, &rank, &sizes));
  size_t size = 1;
  for (int axis = 0; axis < rank; ++axis) size *= sizes[axis];
  CHECK(size <= kMost);
  return size;
}

static size_t load(NDArrayHandle handle, float* values) {
  NDArrayHandle dense = invoke("cast_storage", HANDLES(handle), PARAMS("stype", "default"));
  OK(MXNDArraySyncCopyToCPU(dense, values, size_of(dense)));
  OK(MXNDArrayFree(dense));
  return size_of(handle);
}

static void store(NDArrayHandle handle, const float* values) {
  int rank, count = 1;
  const int64_t* shape;
  OK(MXNDArrayGetShapeEx64(handle, &rank, &shape));
  NDArrayHandle dense = array(rank, shape, values), *target = &handle;
  OK(MXImperativeInvoke(op("_copyto"), 1, &dense, &count, &target, 0, NULL, NULL));
  OK(MXNDArrayFree(dense));
}

/* Notes the arrays, and frees them. */
static void finish(char (*line)[64], int size, void** arrays, const int* tags, const int* reqs,
                   int is_train) {
  **line = '\0';
  for (int i = 0; i < size; ++i) {
    int stype;
    OK(MXNDArrayGetStorageType(arrays[i], &stype));
    NOTE(*line, "%d%s ", tags[i], stype < 0 ? "-" : stype == kDense ? "" : "s");
    OK(MXNDArrayFree(arrays[i]));
  }
  NOTE(*line, "reqs %d %d train %d", reqs[0], reqs[1], is_train);
}

static int forward(int size, void** arrays, int* tags, const int* reqs, int is_train, void* state) {
  float data[kMost], weight[kMost], total = 0, calls;
  const size_t count = load(arrays[0], data);
  load(arrays[1], weight);
  load(arrays[4], &calls);
  for (size_t i = 0; i < count; ++i) {
    total += data[i];
    data[i] *= weight[i] * ((struct Property*)state)->factor;
  }
  store(arrays[2], data);
  store(arrays[3], &total);
  store(arrays[4], LIST(float, calls + 1));
  finish(&history.forward, size, arrays, tags, reqs, is_train);
  return !has_fault(state, "Forward");
}

static int backward(int size, void** arrays, int* tags, const int* reqs, int is_train,
                    void* state) {
  const float factor = ((struct Property*)state)->factor;
  float grad[kMost], total_grad, data[kMost], weight[kMost], grads[2][kMost];
  const size_t count = load(arrays[0], grad);
  load(arrays[1], &total_grad);
  load(arrays[2], data);
  load(arrays[3], weight);
  for (size_t i = 0; i < count; ++i) {
    grads[0][i] = grad[i] * weight[i] * factor + total_grad;
    grads[1][i] = grad[i] * data[i] * factor;
  }
  for (int i = 0; i < 2; ++i) {
    if (reqs[i] != 0) store(arrays[6 + i], grads[i]);
  }
  finish(&history.backward, size, arrays, tags, reqs, is_train);
  return !has_fault(state, "Backward");
}

static int delete_operator(void* state) {
  --((struct Property*)state)->operators;
  --history.operators;
  return 1;
}

static int create_operator(const char* ctx, int count, unsigned** shapes, const int* ranks,
                           const int* dtypes, struct MXCallbackList* list, void* state) {
  static Callback callbacks[] = {CALLBACK(delete_operator), CALLBACK(forward), CALLBACK(backward)};
  if (has_fault(state, "CreateOperator")) return 0;
  snprintf(history.create, sizeof history.create, "%s", ctx);
  for (int i = 0; i < count; ++i) {
    NOTE(history.create, " %d:%u:%d", ranks[i], ranks[i] > 0 ? shapes[i][0] : 0, dtypes[i]);
  }
  struct Property* property = state;
  *list = (struct MXCallbackList){has_fault(state, "no Backward") ? 2 : 3, callbacks,
                                  property->contexts};
  ++property->operators, ++history.operators, ++history.created;
  return 1;
}

static int list_arguments(char*** names, void* state) {
  static char* list[] = {"data", "weight", NULL};
  *names = list;
  return !has_fault(state, "ListArguments");
}

static int list_outputs(char*** names, void* state) {
  static char* list[] = {"output", "total", NULL};
  *names = list + (has_fault(state, "no outputs") ? 2 : 0);
  return 1;
}

static int list_states(char*** names, void* state) {
  static char* list[] = {"calls", NULL};
  (void)state;
  *names = list;
  return 1;
}

static int infer_shape(int count, int* ranks, int** shapes, void* state) {
  static int one = 1;
  if (count != 5 || ranks[0] < 0 || has_fault(state, "InferShape")) return 0;
  for (int i = 1; i < (has_fault(state, "no shapes") ? 2 : 5); ++i) {
    ranks[i] = i < 3 ? ranks[0] : 1;
    shapes[i] = i < 3 ? shapes[0] : &one;
  }
  if (has_fault(state, "no sizes")) shapes[3] = NULL;
  return 1;
}

static int infer_type(int count, int* dtypes, void* state) {
  for (int i = 0; i < count; ++i) dtypes[i] = has_fault(state, "dtype") ? 99 : kFloat32;
  return !has_fault(state, "InferType");
}

static int infer_storage(int count, int* stypes, void* state) {
  const bool is_sparse = ((struct Property*)state)->is_sparse;
  for (int i = is_sparse ? 1 : 0; i < count; ++i) stypes[i] = kDense;
  if (is_sparse) stypes[2] = kRowSparse;
  if (has_fault(state, "stype")) stypes[2] = 3;
  return 1;
}

static int infer_gradient_storage(int count, int* stypes, int* tags, void* state) {
  history.storage[0] = '\0';
  for (int i = 0; i < count; ++i)
    NOTE(history.storage, i > 0 ? " %d:%d" : "%d:%d", tags[i], stypes[i]);
  stypes[0] = stypes[1] = kDense;
  if (((struct Property*)state)->is_sparse) stypes[4] = kRowSparse;
  return 1;
}

static int declare_dependencies(const int* out_grad, const int* in_data, const int* out_data,
                                int* count, int** ids, void* state) {
  *count = 4;
  *ids = ((struct Property*)state)->needed;
  memcpy(*ids, LIST(int, out_grad[0], out_grad[1], in_data[0], in_data[1]), 4 * sizeof(int));
  if (has_fault(state, "id")) **ids = out_data[1] + 1;
  return 1;
}

static int delete_property(void* state) {
  if (((struct Property*)state)->operators != 0) abort();
  free(state);
  --history.properties;
  return 1;
}

static int create_property(const char* op_type, int count, const char** keys, const char** values,
                           struct MXCallbackList* list) {
  static Callback callbacks[] = {CALLBACK(delete_property), CALLBACK(list_arguments),
                                 CALLBACK(list_outputs),    CALLBACK(list_states),
                                 CALLBACK(infer_shape),     CALLBACK(declare_dependencies),
                                 CALLBACK(create_operator), CALLBACK(infer_type),
                                 CALLBACK(infer_storage),   CALLBACK(infer_gradient_storage)};
  struct Property wanted = {.factor = 1};
  int num_callbacks = COUNT(callbacks);
  for (int i = 0; i < count; ++i) {
    if (strcmp(keys[i], "factor") == 0) {
      wanted.factor = strtof(values[i], NULL);
    } else if (strcmp(keys[i], "callbacks") == 0) {
      num_callbacks = (int)strtol(values[i], NULL, 10);
    } else if (strcmp(keys[i], "sparse") == 0) {
      wanted.is_sparse = true;
    } else if (strcmp(keys[i], "fault") == 0) {
      NOTE(wanted.fault, "%s", values[i]);
    } else {
      return 0;
    }
  }
  if (num_callbacks == 0) return 1;
  struct Property* property = malloc(sizeof *property);
  *property = wanted;
  for (size_t i = 0; i < COUNT(callbacks); ++i) property->contexts[i] = property;
  *list = (struct MXCallbackList){num_callbacks, callbacks, property->contexts};
  ++history.properties;
  return strcmp(op_type, "scaler") == 0;
}

const struct ScalerLog* register_scaler(void) {
  history = (struct ScalerLog){0};
  OK(MXCustomOpRegister("scaler", create_property));
  return &history;
}
