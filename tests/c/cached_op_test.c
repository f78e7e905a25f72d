/* Graphs as operators. */
#include <pthread.h>

#include "executors.h"

static CachedOpHandle cached(SymbolHandle symbol) {
  CachedOpHandle handle;
  OK(MXCreateCachedOp(symbol, &handle));
  OK(MXSymbolFree(symbol));
  return handle;
}

/* The only output of a graph with two inputs, or null if the call fails. */
static NDArrayHandle call(CachedOpHandle handle, NDArrayHandle a, NDArrayHandle b) {
  int count = 0;
  NDArrayHandle* outputs = NULL;
  return MXInvokeCachedOp(handle, 2, HANDLES(a, b), &count, &outputs) == 0 && count == 1
             ? outputs[0]
             : NULL;
}

TEST(cached_op_gives_new_outputs_with_their_storage_types) {
  SymbolHandle product = product_symbol(), group;
  SymbolHandle sparse = node("cast_storage", "csr", HANDLES(product), PARAMS("stype", "csr"));
  OK(MXSymbolCreateGroup(2, HANDLES(product, sparse), &group));
  CachedOpHandle handle;
  OK(MXCreateCachedOpEx(group, 2, PARAMS("static_alloc", "data_indices"), PARAMS("True", "[0]"),
                        &handle));
  free_symbols(HANDLES(product, sparse, group));
  NDArrayHandle x = array(SHAPE(1, 2), LIST(float, 2, 3));
  int count = 0;
  NDArrayHandle* outputs = NULL;
  const int* stypes;
  OK(MXInvokeCachedOpEx(handle, 2, HANDLES(x, x), &count, &outputs, &stypes));
  OK(MXFreeCachedOp(handle));
  CHECK(count == 2 && stypes[0] == kDense && stypes[1] == kCsr);
  CHECK(holds(outputs[0], VALUES(4, 9)));
  free_arrays(HANDLES(x, outputs[0], outputs[1]));
}

TEST(cached_op_writes_again_into_the_list_that_it_gave) {
  CachedOpHandle handle = cached(product_symbol());
  NDArrayHandle x = array(SHAPE(1), LIST(float, 0));
  int count = 0;
  NDArrayHandle* outputs = NULL;
  const int* stypes;
  for (int i = 1; i <= 3; ++i) {
    fill(x, VALUES(i));
    OK(MXInvokeCachedOpEx(handle, 2, HANDLES(x, x), &count, &outputs, &stypes));
    CHECK(holds(outputs[0], VALUES(i * i)) && stypes[0] == kDense);
  }
  free_arrays(HANDLES(x, outputs[0]));
  OK(MXFreeCachedOp(handle));
}

TEST(cached_op_writes_into_the_callers_outputs) {
  CachedOpHandle handle = cached(product_symbol());
  NDArrayHandle x = array(SHAPE(2), LIST(float, 2, 3)), small = array(SHAPE(1), LIST(float, 7));
  NDArrayHandle alias, none;
  OK(MXNDArrayDetach(x, &alias));
  OK(MXNDArrayCreateNone(&none));
  int count = 1;
  OK(MXInvokeCachedOp(handle, 2, HANDLES(x, x), &count, LIST(NDArrayHandle*, &x)));
  CHECK(holds(alias, VALUES(4, 9)));
  OK(MXInvokeCachedOp(handle, 2, HANDLES(x, x), &count, LIST(NDArrayHandle*, &none)));
  CHECK(holds(none, VALUES(16, 81)));
  FAILS(MXInvokeCachedOp(handle, 2, HANDLES(x, x), &count, LIST(NDArrayHandle*, &small)), "(1,)");
  CHECK(holds(small, VALUES(7)));
  free_arrays(HANDLES(x, small, alias, none));
  OK(MXFreeCachedOp(handle));
}

TEST(cached_op_is_recorded_by_autograd) {
  CachedOpHandle handle = cached(product_symbol());
  NDArrayHandle x = array(SHAPE(2), LIST(float, 2, 3)), grad = array(SHAPE(2), LIST(float, 0, 0));
  NDArrayHandle cube = array(SHAPE(2), LIST(float, 0, 0));
  OK(MXAutogradMarkVariables(1, &x, LIST(uint32_t, kWriteGradient), &grad));
  int before, count = 1;
  OK(MXAutogradSetIsRecording(1, &before));
  NDArrayHandle square = call(handle, x, x);
  const int status =
      MXInvokeCachedOp(handle, 2, HANDLES(square, x), &count, LIST(NDArrayHandle*, &cube));
  OK(MXAutogradSetIsRecording(0, &before));
  OK(status);
  OK(MXFreeCachedOp(handle)); /* The tape keeps what it needs. */
  OK(MXAutogradBackward(1, &cube, NULL, 0));
  CHECK(holds(cube, VALUES(8, 27)) && holds(grad, VALUES(12, 27)));
  free_arrays(HANDLES(x, grad, square, cube));
}

enum { kThreads = 4, kCalls = 50 };

struct Caller {
  pthread_t thread;
  CachedOpHandle handle;
  NDArrayHandle input;
  int size;
  int num_right;
};

static void* call_repeatedly(void* argument) {
  struct Caller* caller = argument;
  for (int i = 0; i < kCalls; ++i) {
    NDArrayHandle output = call(caller->handle, caller->input, caller->input);
    float values[kThreads];
    caller->num_right += MXNDArraySyncCopyToCPU(output, values, caller->size) == 0 &&
                         agree(values, caller->size, LIST(float, 1, 4, 9, 16));
    MXNDArrayFree(output);
  }
  return NULL;
}

TEST(cached_op_serves_several_threads_and_shapes_at_once) {
  CachedOpHandle handle = cached(product_symbol());
  struct Caller callers[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    callers[i] = (struct Caller){
        .handle = handle, .input = array(SHAPE(i + 1), LIST(float, 1, 2, 3, 4)), .size = i + 1};
    CHECK(pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]) == 0);
  }
  for (int i = 0; i < kThreads; ++i) CHECK(pthread_join(callers[i].thread, NULL) == 0);
  for (int i = 0; i < kThreads; ++i) {
    CHECK(callers[i].num_right == kCalls);
    OK(MXNDArrayFree(callers[i].input));
  }
  OK(MXFreeCachedOp(handle));
}

TEST(cached_op_reports_a_kernels_failure_at_the_read) {
  CachedOpHandle handle = cached(take_symbol());
  NDArrayHandle x = array(SHAPE(1), LIST(float, 7));
  NDArrayHandle output = call(handle, x, x);
  FAILS(MXNDArrayWaitToRead(output), "take");
  free_arrays(HANDLES(x, output));
  OK(MXFreeCachedOp(handle));
}

TEST(cached_op_refuses_null_arguments_and_wrong_counts) {
  SymbolHandle symbol = product_symbol();
  CachedOpHandle handle;
  FAILS(MXCreateCachedOp(NULL, &handle), "MXCreateCachedOp: handle is null");
  FAILS(MXCreateCachedOp(symbol, NULL), "out is null");
  FAILS(MXCreateCachedOpEx(symbol, 1, NULL, PARAMS("1"), &handle), "keys is null");
  FAILS(MXCreateCachedOpEx(symbol, -1, NULL, NULL, &handle), "is -1");
  FAILS(MXCreateCachedOpEx(symbol, 1, PARAMS("fast"), PARAMS("1"), &handle), "no flag 'fast'");

  handle = cached(symbol);
  NDArrayHandle x = array(SHAPE(1), LIST(float, 1)), y = array(SHAPE(2), LIST(float, 1, 2));
  NDArrayHandle *inputs = HANDLES(x, x), *outputs = NULL;
  int count = 2;
  FAILS(MXInvokeCachedOp(NULL, 2, inputs, &count, &outputs), "handle is null");
  FAILS(MXInvokeCachedOp(handle, 2, NULL, &count, &outputs), "inputs is null");
  FAILS(MXInvokeCachedOp(handle, 2, HANDLES(x), &count, &outputs), "inputs[1] is null");
  FAILS(MXInvokeCachedOp(handle, 2, inputs, NULL, &outputs), "num_outputs is null");
  FAILS(MXInvokeCachedOp(handle, 2, inputs, &count, NULL), "outputs is null");
  FAILS(MXInvokeCachedOpEx(handle, 2, inputs, &count, &outputs, NULL), "out_stypes is null");
  FAILS(MXInvokeCachedOp(handle, 1, inputs, &count, &outputs), "got 1 inputs; expected 2");
  FAILS(MXInvokeCachedOp(handle, 2, HANDLES(x, y), &count, &outputs), "product");
  FAILS(MXInvokeCachedOp(handle, 2, inputs, &count, &inputs), "got 2 outputs; expected 1");
  CHECK(outputs == NULL);
  OK(MXFreeCachedOp(NULL));
  OK(MXFreeCachedOp(handle));
  free_arrays(HANDLES(x, y));
}
