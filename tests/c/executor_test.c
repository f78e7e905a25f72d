/* Binding a symbol to the caller's arrays, and running it. */
#include <stdio.h>

#include "executors.h"

/* On a = (1, 2) and b = (3, 4). Gradients start as 100, to show what is written and what added. */
static struct Bound bind_pair(SymbolHandle symbol, uint32_t a_req, uint32_t b_req) {
  struct Bound bound = {.num_args = 2};
  bound.args[0] = array(SHAPE(2), LIST(float, 1, 2));
  bound.args[1] = array(SHAPE(2), LIST(float, 3, 4));
  for (int i = 0; i < 2; ++i) bound.grads[i] = array(SHAPE(2), LIST(float, 100, 100));
  OK(MXExecutorBind(symbol, kCpu, 0, 2, bound.args, bound.grads, LIST(uint32_t, a_req, b_req), 0,
                    NULL, &bound.executor));
  OK(MXSymbolFree(symbol));
  return bound;
}

TEST(executor_overwrites_the_same_outputs_in_each_run) {
  struct Bound bound = bind_pair(product_symbol(), kNoGradient, kNoGradient);
  NDArrayHandle output = only_output(bound.executor);
  CHECK(holds(output, VALUES(0, 0)));
  OK(MXExecutorForward(bound.executor, 0));
  CHECK(holds(output, VALUES(3, 8)));
  fill(bound.args[0], VALUES(10, 20));
  OK(MXExecutorForward(bound.executor, 1));
  OK(MXExecutorBackward(bound.executor, 0, NULL));
  CHECK(holds(bound.grads[0], VALUES(100, 100)));
  struct Bound same;
  OK(reshape(BINDING(.shared = bound.executor), &same));
  CHECK(same.grads[0] == NULL && holds(same.args[0], VALUES(10, 20)));
  free_bound(&same);
  free_bound(&bound);
  CHECK(holds(output, VALUES(30, 80)));
  OK(MXNDArrayFree(output));
}

TEST(executor_writes_or_adds_gradients_after_either_kind_of_pass) {
  NDArrayHandle head = array(SHAPE(2), LIST(float, 1, 10));
  for (int is_train = 0; is_train < 2; ++is_train) {
    struct Bound bound = bind_pair(product_symbol(), kAddGradient, kWriteGradient);
    OK(MXExecutorForward(bound.executor, is_train));
    OK(MXExecutorBackward(bound.executor, 1, &head));
    OK(MXExecutorBackwardEx(bound.executor, 1, &head, is_train));
    CHECK(holds(bound.grads[0], VALUES(106, 180)));
    CHECK(holds(bound.grads[1], VALUES(1, 20)));
    free_bound(&bound);
  }
  OK(MXNDArrayFree(head));
}

TEST(executor_takes_ones_for_head_gradients_that_are_left_out) {
  struct Bound bound = bind_pair(product_symbol(), kAddGradient, kNoGradient);
  OK(MXExecutorForward(bound.executor, 1));
  OK(MXExecutorBackward(bound.executor, 0, NULL));
  OK(MXExecutorBackward(bound.executor, 1, LIST(NDArrayHandle, NULL)));
  CHECK(holds(bound.grads[0], VALUES(106, 108)));
  free_bound(&bound);
}

TEST(executor_needs_neither_gradient_arrays_nor_the_callers_handles) {
  SymbolHandle symbol = product_symbol();
  NDArrayHandle x = array(SHAPE(1), LIST(float, 3)), grad = array(SHAPE(1), LIST(float, 0));
  ExecutorHandle some, none;
  OK(MXExecutorBind(symbol, kCpu, 0, 2, HANDLES(x, x), HANDLES(NULL, grad),
                    LIST(uint32_t, 99, kWriteGradient), 0, NULL, &some));
  OK(MXExecutorBindEX(symbol, kCpu, 0, 0, NULL, NULL, NULL, 2, HANDLES(x, x), NULL, NULL, 0, NULL,
                      some, &none));
  OK(MXNDArrayFree(x));
  OK(MXSymbolFree(symbol));
  OK(MXExecutorForward(some, 1));
  OK(MXExecutorBackward(some, 0, NULL));
  CHECK(holds(grad, VALUES(3)));
  OK(MXExecutorFree(some));
  OK(MXExecutorForward(none, 0));
  CHECK(output_holds(none, VALUES(9)));
  OK(MXExecutorFree(none));
  OK(MXNDArrayFree(grad));
}

TEST(executor_moves_auxiliary_states_only_in_training) {
  SymbolHandle symbol = batch_norm_symbol();
  struct Bound bound = {.num_args = 3, .args = {array(SHAPE(2, 1), LIST(float, 2, 6))}};
  for (int i = 0; i < 2; ++i) {
    bound.args[i + 1] = array(SHAPE(1), LIST(float, 1));
    bound.states[i] = array(SHAPE(1), LIST(float, 10));
  }
  FAILS(
      MXExecutorBind(symbol, kCpu, 0, 3, bound.args, NULL, NULL, 1, bound.states, &bound.executor),
      "got 1 auxiliary states; expected 2");
  OK(MXExecutorBind(symbol, kCpu, 0, 3, bound.args, NULL, NULL, 2, bound.states, &bound.executor));
  OK(MXExecutorForward(bound.executor, 0));
  CHECK(holds(bound.states[0], VALUES(10)));
  OK(MXExecutorForward(bound.executor, 1));
  CHECK(holds(bound.states[0], VALUES(7)) && holds(bound.states[1], VALUES(7)));
  free_bound(&bound);
  OK(MXSymbolFree(symbol));
}

TEST(executor_leaves_autograd_as_it_was) {
  struct Bound bound = bind_pair(product_symbol(), kWriteGradient, kWriteGradient);
  int before;
  OK(MXAutogradSetIsRecording(1, &before));
  OK(MXExecutorForward(bound.executor, 1));
  OK(MXAutogradSetIsRecording(0, &before));
  CHECK(before == 1);
  bool is_training;
  OK(MXAutogradIsTraining(&is_training));
  CHECK(!is_training);
  NDArrayHandle output = only_output(bound.executor), grad;
  FAILS(MXAutogradBackward(1, &output, NULL, 0), "not on the tape");
  OK(MXNDArrayGetGrad(bound.args[0], &grad));
  CHECK(grad == NULL);
  OK(MXNDArrayFree(output));
  free_bound(&bound);
}

TEST(executor_puts_groups_on_their_devices) {
  SymbolHandle a = variable("a"), b = variable("b");
  OK(MXSymbolSetAttr(b, "ctx_group", "far"));
  SymbolHandle symbol = node("elemwise_mul", "product", HANDLES(b, a), NULL);
  struct Bound bound = {.num_args = 2};
  OK(MXNDArrayCreateEx64(LIST(int64_t, 1), 1, kCpu, 1, 0, kFloat32, &bound.args[0]));
  fill(bound.args[0], VALUES(5));
  bound.args[1] = array(SHAPE(1), LIST(float, 7));
  bound.grads[1] = array(SHAPE(1), LIST(float, 0));
  uint32_t reqs[] = {kNoGradient, kWriteGradient};
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, bound.args, bound.grads, reqs, 0, NULL, &bound.executor),
        "b is on cpu(1); expected cpu(0)");
  OK(MXExecutorBindX(symbol, kCpu, 0, 1, PARAMS("far"), LIST(int, kCpu), LIST(int, 1), 2,
                     bound.args, bound.grads, reqs, 0, NULL, &bound.executor));
  OK(MXExecutorForward(bound.executor, 1));
  OK(MXExecutorBackward(bound.executor, 0, NULL));
  NDArrayHandle output = only_output(bound.executor);
  int type, id;
  OK(MXNDArrayGetContext(output, &type, &id));
  CHECK(type == kCpu && id == 1);
  CHECK(holds(output, VALUES(35)) && holds(bound.grads[1], VALUES(5)));
  OK(MXNDArrayFree(output));
  free_bound(&bound);
  free_symbols(HANDLES(a, b, symbol));
}

TEST(executor_replaces_an_output_whose_shape_depends_on_the_data) {
  SymbolHandle symbol = node_on("_contrib_boolean_mask", "mask", PARAMS("a", "b"), NULL);
  struct Bound bound = bind_pair(symbol, kWriteGradient, kNoGradient);
  OK(MXExecutorForward(bound.executor, 1));
  CHECK(output_holds(bound.executor, VALUES(1, 2)));
  fill(bound.args[1], VALUES(0, 1));
  OK(MXExecutorForward(bound.executor, 1));
  CHECK(output_holds(bound.executor, VALUES(2)));
  OK(MXExecutorBackward(bound.executor, 0, NULL));
  CHECK(holds(bound.grads[0], VALUES(0, 1)));
  free_bound(&bound);
}

TEST(executor_reports_a_kernels_failure_at_the_read_and_recovers) {
  struct Bound bound = bind_pair(take_symbol(), kNoGradient, kNoGradient);
  NDArrayHandle output = only_output(bound.executor);
  float values[2];
  OK(MXExecutorForward(bound.executor, 0));
  FAILS(MXNDArraySyncCopyToCPU(output, values, 2), "take");
  fill(bound.args[1], VALUES(1, 0));
  OK(MXExecutorForward(bound.executor, 0));
  CHECK(holds(output, VALUES(2, 1)));
  OK(MXNDArrayWaitAll());
  OK(MXNDArrayFree(output));
  free_bound(&bound);
}

enum { kLogSize = 256 };

/* Appends NAME=FIRST_VALUE to the log. */
static void log_value(const char* name, NDArrayHandle handle, void* log) {
  float values[2] = {0};
  const bool is_read = MXNDArraySyncCopyToCPU(handle, values, 2) == 0;
  const size_t used = strlen(log);
  snprintf((char*)log + used, kLogSize - used, "%s=%g ", is_read ? name : "unread", values[0]);
  MXNDArrayFree(handle);
}

TEST(executor_shows_a_monitor_outputs_or_inputs_too) {
  SymbolHandle product = product_symbol();
  struct Bound bound =
      bind_pair(node("square", "sq", HANDLES(product), NULL), kWriteGradient, kNoGradient);
  char outputs[kLogSize] = "", all[kLogSize] = "";
  OK(MXExecutorSetMonitorCallback(bound.executor, log_value, outputs));
  OK(MXExecutorForward(bound.executor, 0));
  OK(MXExecutorSetMonitorCallbackEX(bound.executor, log_value, all, true));
  OK(MXExecutorForward(bound.executor, 1));
  OK(MXExecutorBackward(bound.executor, 0, NULL));
  OK(MXExecutorSetMonitorCallback(bound.executor, NULL, NULL));
  OK(MXExecutorForward(bound.executor, 1));
  CHECK(strcmp(outputs, "product_output=3 sq_output=9 ") == 0);
  CHECK(strcmp(all,
               "a=1 product_lhs=1 b=3 product_rhs=3 product_output=3 sq_data=3 sq_output=9 ") == 0);
  CHECK(holds(bound.grads[0], VALUES(18, 64)));
  free_bound(&bound);
  OK(MXSymbolFree(product));
}

static void replace_monitor(const char* name, NDArrayHandle handle, void* executor) {
  static char log[kLogSize];
  MXExecutorSetMonitorCallback(executor, log_value, log);
  log_value(name, handle, log);
}

TEST(executor_lets_a_monitor_replace_itself) {
  struct Bound bound = bind_pair(product_symbol(), kNoGradient, kNoGradient);
  OK(MXExecutorSetMonitorCallbackEX(bound.executor, replace_monitor, bound.executor, true));
  OK(MXExecutorForward(bound.executor, 0));
  CHECK(output_holds(bound.executor, VALUES(3, 8)));
  free_bound(&bound);
}

static void free_executor(const char* name, NDArrayHandle handle, void* executor) {
  (void)name;
  MXExecutorFree(*(ExecutorHandle*)executor);
  *(ExecutorHandle*)executor = NULL;
  MXNDArrayFree(handle);
}

TEST(executor_that_its_monitor_frees_finishes_the_run) {
  struct Bound bound = bind_pair(product_symbol(), kNoGradient, kNoGradient);
  NDArrayHandle output = only_output(bound.executor);
  OK(MXExecutorSetMonitorCallbackEX(bound.executor, free_executor, &bound.executor, true));
  OK(MXExecutorForward(bound.executor, 0));
  CHECK(bound.executor == NULL && holds(output, VALUES(3, 8)));
  OK(MXNDArrayFree(output));
  free_bound(&bound);
}

TEST(executor_prints_and_gives_a_symbol_of_the_callers_own) {
  struct Bound bound = bind_pair(product_symbol(), kNoGradient, kNoGradient);
  SymbolHandle symbol;
  OK(MXExecutorGetOptimizedSymbol(bound.executor, &symbol));
  uint32_t count;
  const char** names;
  OK(MXSymbolListOutputs(symbol, &count, &names));
  CHECK(lists(count, names, "product_output"));
  OK(MXSymbolSetAttr(symbol, "name", "renamed"));
  const char* text;
  OK(MXExecutorPrint(bound.executor, &text));
  CHECK(strstr(text, "elemwise_mul") != NULL && strstr(text, "renamed") == NULL);
  OK(MXSymbolFree(symbol));
  free_bound(&bound);
}

TEST(executor_refuses_arrays_that_do_not_fit) {
  SymbolHandle symbol = product_symbol();
  NDArrayHandle one = array(SHAPE(1), LIST(float, 1)), two = array(SHAPE(2), LIST(float, 1, 2));
  NDArrayHandle* ones = HANDLES(one, one, one);
  uint32_t writes[] = {kWriteGradient, kWriteGradient};
  ExecutorHandle out = NULL;
  FAILS(MXExecutorBind(symbol, kCpu, 0, 1, ones, NULL, NULL, 0, NULL, &out), "got 1 arguments");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 3, ones, NULL, NULL, 0, NULL, &out), "got 3 arguments");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, HANDLES(one, two), NULL, NULL, 0, NULL, &out),
        "product");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, ones, HANDLES(one, two), writes, 0, NULL, &out),
        "the gradient array of b is float32 (2,)");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, ones, ones, LIST(uint32_t, 1, 4), 0, NULL, &out),
        "no gradient request with the code 4");
  FAILS(MXExecutorBind(symbol, 9, 0, 2, ones, NULL, NULL, 0, NULL, &out), "9");
  FAILS(MXExecutorBindX(symbol, kCpu, 0, 2, PARAMS("g", "g"), LIST(int, kCpu, kCpu),
                        LIST(int, 0, 1), 2, ones, NULL, NULL, 0, NULL, &out),
        "'g' twice");
  CHECK(out == NULL);

  struct Bound bound = bind_pair(symbol, kWriteGradient, kWriteGradient);
  FAILS(MXExecutorBackward(bound.executor, 0, NULL), "needs a forward pass");
  OK(MXExecutorForward(bound.executor, 1));
  FAILS(MXExecutorBackward(bound.executor, 2, HANDLES(two, two)), "2 gradients for 1 outputs");
  FAILS(MXExecutorBackward(bound.executor, 1, &one), "the gradient of output 0 is float32 (1,)");
  FAILS(MXExecutorBackwardEx(bound.executor, 1, &two, 0), "is_train=False");
  CHECK(holds(bound.grads[0], VALUES(100, 100)));
  free_bound(&bound);
  free_arrays(HANDLES(one, two));
}

TEST(executor_refuses_null_arguments) {
  SymbolHandle symbol = product_symbol();
  NDArrayHandle x = array(SHAPE(1), LIST(float, 1));
  NDArrayHandle* args = HANDLES(x, x);
  int* cpu = LIST(int, kCpu);
  ExecutorHandle out;
  FAILS(MXExecutorBind(NULL, kCpu, 0, 2, args, NULL, NULL, 0, NULL, &out),
        "MXExecutorBind: symbol_handle is null");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, NULL, NULL, NULL, 0, NULL, &out), "in_args is null");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, HANDLES(x), NULL, NULL, 0, NULL, &out), "in_args[1]");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, args, args, NULL, 0, NULL, &out), "grad_req_type");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, args, NULL, NULL, 1, NULL, &out), "aux_states is null");
  FAILS(MXExecutorBind(symbol, kCpu, 0, 2, args, NULL, NULL, 0, NULL, NULL), "out is null");
  FAILS(MXExecutorBindX(symbol, kCpu, 0, 1, NULL, cpu, cpu, 2, args, NULL, NULL, 0, NULL, &out),
        "names is null");
  FAILS(MXExecutorBindEX(symbol, kCpu, 0, 1, PARAMS("g"), cpu, NULL, 2, args, NULL, NULL, 0, NULL,
                         NULL, &out),
        "ids is null");

  struct Bound bound = bind_pair(symbol, kWriteGradient, kWriteGradient);
  uint32_t count;
  const char* text;
  FAILS(MXExecutorForward(NULL, 0), "MXExecutorForward: handle is null");
  FAILS(MXExecutorBackward(NULL, 0, NULL), "handle is null");
  FAILS(MXExecutorBackwardEx(bound.executor, 1, NULL, 1), "head_grads is null");
  FAILS(MXExecutorOutputs(NULL, &count, &args), "handle is null");
  FAILS(MXExecutorOutputs(bound.executor, NULL, &args), "out_size is null");
  FAILS(MXExecutorOutputs(bound.executor, &count, NULL), "out is null");
  FAILS(MXExecutorPrint(NULL, &text), "handle is null");
  FAILS(MXExecutorPrint(bound.executor, NULL), "out_str is null");
  FAILS(MXExecutorGetOptimizedSymbol(NULL, &symbol), "handle is null");
  FAILS(MXExecutorGetOptimizedSymbol(bound.executor, NULL), "out is null");
  FAILS(MXExecutorSetMonitorCallback(NULL, log_value, NULL), "handle is null");
  FAILS(MXExecutorSetMonitorCallbackEX(NULL, log_value, NULL, true), "handle is null");
  OK(MXExecutorFree(NULL));
  free_bound(&bound);
  OK(MXNDArrayFree(x));
}
