/* Executors on arrays that the library makes or shares: simple binding, and reshaping. */
#include "executors.h"

static int dtype_of(NDArrayHandle handle) {
  int dtype;
  OK(MXNDArrayGetDType(handle, &dtype));
  return dtype;
}

static int stype_of(NDArrayHandle handle) {
  int stype;
  OK(MXNDArrayGetStorageType(handle, &stype));
  return stype;
}

static int device_of(NDArrayHandle handle) {
  int type, id;
  OK(MXNDArrayGetContext(handle, &type, &id));
  return id;
}

TEST(executor_simply_bound_starts_as_zeros_and_trains) {
  SymbolHandle symbol = dense_symbol();
  struct Bound bound;
  OK(simple_bind(symbol, BINDING(INPUT("data", 1, 2), .reqs = PARAMS("write")), &bound));
  CHECK(bound.num_args == 3 && bound.num_states == 0);
  CHECK(has_shape(bound.args[1], SHAPE(2, 2)) && holds(bound.args[1], VALUES(0, 0, 0, 0)));
  CHECK(holds(bound.grads[2], VALUES(0, 0)));
  fill(bound.args[0], VALUES(1, 10));
  fill(bound.args[1], VALUES(1, 2, 3, 4));
  fill(bound.args[2], VALUES(100, 200));
  OK(MXExecutorForward(bound.executor, 1));
  CHECK(output_holds(bound.executor, VALUES(121, 243)));
  NDArrayHandle head = array(SHAPE(1, 2), LIST(float, 1, -2));
  OK(MXExecutorBackward(bound.executor, 1, &head));
  CHECK(holds(bound.grads[0], VALUES(-5, -6)));
  CHECK(holds(bound.grads[1], VALUES(1, 10, -2, -20)));
  CHECK(holds(bound.grads[2], VALUES(1, -2)));
  OK(MXNDArrayFree(head));
  free_bound(&bound);
  OK(MXSymbolFree(symbol));
}

/* For a * b at 1 * 1, what two backward passes leave in each gradient, or -1 where there is none.
 */
static bool requests_give(uint32_t count, const char** names, const char** reqs, float a, float b) {
  SymbolHandle symbol = product_symbol();
  struct Bound bound;
  OK(simple_bind(
      symbol, BINDING(INPUT("a", 1), .num_reqs = count, .req_names = names, .reqs = reqs), &bound));
  for (int i = 0; i < 2; ++i) fill(bound.args[i], VALUES(1));
  OK(MXExecutorForward(bound.executor, 1));
  for (int i = 0; i < 2; ++i) OK(MXExecutorBackward(bound.executor, 0, NULL));
  float grads[] = {-1, -1};
  for (int i = 0; i < 2; ++i) {
    if (bound.grads[i] != NULL) OK(MXNDArraySyncCopyToCPU(bound.grads[i], &grads[i], 1));
  }
  free_bound(&bound);
  OK(MXSymbolFree(symbol));
  return agree(grads, VALUES(a, b));
}

TEST(executor_simply_bound_takes_gradient_requests_in_every_form) {
  CHECK(requests_give(0, NULL, NULL, -1, -1));
  CHECK(requests_give(0, NULL, PARAMS("null"), -1, -1));
  CHECK(requests_give(0, NULL, PARAMS("add"), 2, 2));
  CHECK(requests_give(2, NULL, PARAMS("write", "add"), 1, 2));
  CHECK(requests_give(2, PARAMS("b", "label"), PARAMS("write", "add"), -1, 1));
}

TEST(executor_simply_bound_follows_dtypes_storage_types_and_groups) {
  SymbolHandle symbol = product_symbol();
  struct Bound bound;
  OK(simple_bind(
      symbol,
      BINDING(INPUT("a", 2, 2), .dtype_names = PARAMS("a", "b"), .dtypes = LIST(int, -1, kFloat64),
              .stype_names = PARAMS("a", "b"), .stypes = LIST(int, kRowSparse, -1)),
      &bound));
  CHECK(dtype_of(bound.args[0]) == kFloat64);
  CHECK(stype_of(bound.args[0]) == kRowSparse && stype_of(bound.args[1]) == kDense);
  free_bound(&bound);
  OK(MXSymbolFree(symbol));

  SymbolHandle a = variable("a"), b = variable("b");
  OK(MXSymbolSetAttr(b, "ctx_group", "far"));
  symbol = node("elemwise_add", "sum", HANDLES(a, b), NULL);
  const char** far = PARAMS("far");
  OK(simple_bind(symbol, BINDING(INPUT("a", 2), .group_names = far, .reqs = PARAMS("add")),
                 &bound));
  CHECK(dtype_of(bound.args[0]) == kFloat32);
  CHECK(device_of(bound.args[0]) == 0);
  CHECK(device_of(bound.args[1]) == 1 && device_of(bound.grads[1]) == 1);
  fill(bound.args[1], VALUES(5, 6));

  struct Bound smaller;
  struct Binding one = {INPUT("a", 1), .shared = bound.executor, .partial_shaping = true};
  FAILS(reshape(one, &smaller), "b is on cpu(1); expected cpu(0)");
  one.group_names = far;
  OK(reshape(one, &smaller));
  OK(MXExecutorForward(smaller.executor, 0));
  CHECK(output_holds(smaller.executor, VALUES(5)));
  free_bound(&smaller);
  free_bound(&bound);
  free_symbols(HANDLES(a, b, symbol));
}

TEST(executor_simply_bound_shares_parameters_and_states) {
  SymbolHandle symbol = batch_norm_symbol();
  struct Bound first, second;
  struct Binding binding = {INPUT("data", 2, 1), .reqs = PARAMS("write"),
                            .shared_names = PARAMS("bn_beta")};
  OK(simple_bind(symbol, binding, &first));
  binding.shared = first.executor;
  binding.sizes = LIST(int, 2, 3);
  FAILS(simple_bind(symbol, binding, &second), "cannot share bn_beta");
  binding.sizes = LIST(int, 4, 1);
  OK(simple_bind(symbol, binding, &second));
  CHECK(second.num_states == 2);
  fill(first.args[1], VALUES(2));
  fill(first.args[2], VALUES(3));
  fill(second.args[0], VALUES(8, 8, 8, 8));
  OK(MXExecutorForward(second.executor, 1));
  OK(MXExecutorBackward(second.executor, 0, NULL));
  CHECK(holds(second.args[1], VALUES(0)) && holds(second.args[2], VALUES(3)));
  CHECK(holds(first.grads[2], VALUES(4)) && holds(first.states[0], VALUES(4)));
  free_bound(&first);
  free_bound(&second);
  OK(MXSymbolFree(symbol));
}

TEST(executor_simply_bound_takes_from_a_buffer_that_grows) {
  SymbolHandle symbol = node_on("square", "sq", PARAMS("x"), NULL);
  struct Buffer buffer = {1, {"other"}, {array(SHAPE(1), LIST(float, 9))}};
  struct Bound two, one, three;
  OK(simple_bind(symbol, BINDING(INPUT("x", 2), .reqs = PARAMS("write"), .buffer = &buffer), &two));
  CHECK(lists(buffer.count, buffer.names, "grad of x other x"));
  fill(two.args[0], VALUES(5, 6));
  OK(simple_bind(symbol, BINDING(INPUT("x", 1), .buffer = &buffer), &one));
  CHECK(holds(one.args[0], VALUES(5)) && holds(buffer.arrays[2], VALUES(5, 6)));
  OK(simple_bind(symbol, BINDING(INPUT("x", 3), .buffer = &buffer), &three));
  fill(three.args[0], VALUES(1, 2, 3));
  CHECK(holds(buffer.arrays[2], VALUES(1, 2, 3)) && holds(two.args[0], VALUES(5, 6)));
  CHECK(buffer.count == 3 && holds(buffer.arrays[1], VALUES(9)));
  free_bound(&one);
  free_bound(&two);
  free_bound(&three);
  free_arrays(buffer.arrays);
  OK(MXSymbolFree(symbol));
}

TEST(executor_reshaped_shares_memory_where_it_fits) {
  SymbolHandle symbol = dense_symbol();
  struct Bound first, smaller, larger, wider;
  OK(simple_bind(symbol,
                 BINDING(INPUT("data", 2, 1), .num_reqs = 1, .req_names = PARAMS("fc_weight"),
                         .reqs = PARAMS("add")),
                 &first));
  ExecutorHandle source = first.executor;
  OK(reshape(BINDING(INPUT("data", 1, 1), .shared = source), &smaller));
  FAILS(reshape(BINDING(INPUT("data", 3, 1), .shared = source), &larger), "allow_up_sizing");
  OK(reshape(BINDING(INPUT("data", 3, 1), .shared = source, .allow_up_sizing = true), &larger));
  struct Binding widen = {INPUT("data", 1, 2), .shared = source, .allow_up_sizing = true};
  FAILS(reshape(widen, &wider), "fc_weight would change from (2, 1) to (2, 2)");
  widen.partial_shaping = true;
  OK(reshape(widen, &wider));
  FAILS(reshape(BINDING(INPUT("z", 1), .shared = source), &wider), "there is no input 'z'");
  FAILS(reshape(BINDING(INPUT("data", 1, 1)), &wider), "shared_exec is null");

  fill(first.args[0], VALUES(3, 4));
  fill(first.args[1], VALUES(1, 2));
  CHECK(holds(wider.args[0], VALUES(3, 4)) && holds(wider.args[1], VALUES(0, 0, 0, 0)));
  free_bound(&first);
  CHECK(smaller.grads[0] == NULL && holds(larger.args[0], VALUES(0, 0, 0)));
  fill(larger.args[0], VALUES(10, 20, 30));
  for (int i = 0; i < 2; ++i) {
    ExecutorHandle executor = i == 0 ? smaller.executor : larger.executor;
    OK(MXExecutorForward(executor, 1));
    OK(MXExecutorBackward(executor, 0, NULL));
  }
  CHECK(output_holds(smaller.executor, VALUES(3, 6)));
  CHECK(output_holds(larger.executor, VALUES(10, 20, 20, 40, 30, 60)));
  CHECK(holds(smaller.grads[1], VALUES(63, 63)));
  free_bound(&smaller);
  free_bound(&larger);
  free_bound(&wider);
  OK(MXSymbolFree(symbol));
}

TEST(executor_simply_bound_refuses_what_does_not_fit) {
  SymbolHandle symbol = product_symbol();
  struct Bound bound;
#define REFUSES(words, ...) FAILS(simple_bind(symbol, BINDING(__VA_ARGS__), &bound), words)
  REFUSES("shape of a, b; the symbol has no input named z", INPUT("z", 1));
  REFUSES("cannot infer the shape of a, b", INPUT("a", 0, 2));
  REFUSES("a size below -1", INPUT("a", -2));
  REFUSES("product", .shape_names = PARAMS("a", "b"), .starts = LIST(uint32_t, 0, 1, 2),
          .sizes = LIST(int, 2, 3));
  REFUSES("must rise", .shape_names = PARAMS("a"), .starts = LIST(uint32_t, 1, 0));
  REFUSES("index is null", .shape_names = PARAMS("a"));
  REFUSES("data is null", .shape_names = PARAMS("a"), .starts = LIST(uint32_t, 0, 1));
  REFUSES("grad_req is 'sum'", INPUT("a", 1), .reqs = PARAMS("sum"));
  REFUSES("got 1 gradient requests; expected 2", .num_reqs = 1, .reqs = PARAMS("add"));
  REFUSES("provided_grad_req_types is null", .num_reqs = 2);
  REFUSES("code 77", .dtype_names = PARAMS("a"), .dtypes = LIST(int, 77));
  REFUSES("provided_arg_dtypes is null", .dtype_names = PARAMS("a"));
  REFUSES("code 3", .stype_names = PARAMS("a"), .stypes = LIST(int, 3));
  REFUSES("shared_buffer_handle_list[0] is null", .buffer = &(struct Buffer){1, {"a"}, {NULL}});
  REFUSES("is -2", .buffer = &(struct Buffer){.count = -2});
#undef REFUSES
  FAILS(simple_bind(NULL, BINDING(INPUT("a", 1)), &bound),
        "MXExecutorSimpleBindEx: symbol_handle is null");
  OK(MXSymbolFree(symbol));
}

/* With `places` for the five results before the executor, and no buffer's lists. */
static int bind_wide(SymbolHandle symbol, int64_t size, int* buffer_length, void** places,
                     ExecutorHandle* out) {
  return MXExecutorSimpleBindEx64(symbol, kCpu, 0, 0, NULL, NULL, NULL, 0, NULL, NULL, 1,
                                  PARAMS("a"), &size, LIST(uint32_t, 0, 1), 0, NULL, NULL, 0, NULL,
                                  NULL, 0, NULL, buffer_length, NULL, NULL, NULL, NULL, places[0],
                                  places[1], places[2], places[3], places[4], NULL, out);
}

TEST(executor_simply_bound_takes_wide_sizes_and_needs_a_place_for_each_result) {
  SymbolHandle symbol = product_symbol();
  uint32_t num_args, num_states;
  NDArrayHandle *args, *grads, *states;
  ExecutorHandle source, out;
  void* places[] = {&num_args, &args, &grads, &num_states, &states};
  OK(bind_wide(symbol, 3, NULL, places, &source));
  CHECK(num_args == 2 && has_shape(args[1], SHAPE(3)) && grads[0] == NULL);
  free_arrays(HANDLES(args[0], args[1]));
  const char* names[] = {"num_in_args", ": in_args", "arg_grads", "num_aux_states", ": aux_states"};
  for (size_t i = 0; i < COUNT(places); ++i) {
    void* place = places[i];
    places[i] = NULL;
    FAILS(bind_wide(symbol, 3, NULL, places, &out), names[i]);
    FAILS(MXExecutorReshapeEx(0, 0, kCpu, 0, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, places[0],
                              places[1], places[2], places[3], places[4], source, &out),
          names[i]);
    places[i] = place;
  }
  FAILS(bind_wide(symbol, 3, NULL, places, NULL), "MXExecutorSimpleBindEx64: out is null");
  FAILS(bind_wide(symbol, 3, LIST(int, 0), places, &out), "updated_shared_buffer_name_list");
  FAILS(bind_wide(symbol, -(INT64_C(1) << 32) + 3, NULL, places, &out), "-4294967293");
  OK(MXExecutorFree(source));
  OK(MXSymbolFree(symbol));
}
