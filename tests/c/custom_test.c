#include "objects.h"
#include "scaler.h"

#define SCALER(...) PARAMS("op_type", "scaler", __VA_ARGS__)

struct Arrays {
  NDArrayHandle data, weight, calls, data_grad, weight_grad;
};

static struct Arrays new_arrays(void) {
  return (struct Arrays){array(SHAPE(2), LIST(float, 1, 2)), array(SHAPE(2), LIST(float, 3, 4)),
                         array(SHAPE(1), LIST(float, 0)), array(SHAPE(2), LIST(float, 100, 100)),
                         array(SHAPE(2), LIST(float, 100, 100))};
}

static void free_all(struct Arrays a) {
  free_arrays(HANDLES(a.data, a.weight, a.calls, a.data_grad, a.weight_grad));
}

/* Gives two outputs, and then a null handle. */
static int call(struct Arrays a, const char** params, NDArrayHandle outputs[3]) {
  struct Params split = split_params(params);
  int count = 0;
  NDArrayHandle* made = NULL;
  if (MXImperativeInvoke(op("Custom"), 3, HANDLES(a.data, a.weight, a.calls), &count, &made,
                         split.count, split.keys, split.values) != 0) {
    return -1;
  }
  CHECK(count == 2);
  memcpy(outputs, HANDLES(made[0], made[1]), 3 * sizeof *outputs);
  return 0;
}

static void record(struct Arrays a, const char** params, NDArrayHandle outputs[3]) {
  int before;
  OK(MXAutogradSetIsRecording(1, &before));
  const int status = call(a, params, outputs);
  OK(MXAutogradSetIsRecording(0, &before));
  OK(status);
}

static bool says(const char* line, const char* expected) { return lists(1, &line, expected); }

TEST(custom_operators_run_directly) {
  const struct ScalerLog* log = register_scaler();
  const struct Arrays a = new_arrays();
  NDArrayHandle outputs[3];
  for (int i = 0; i < 2; ++i) {
    OK(call(a, SCALER("factor", "10", "callbacks", i == 0 ? "10" : "7"), outputs));
    CHECK(holds(outputs[0], VALUES(30, 80)) && holds(outputs[1], VALUES(3)));
    CHECK(says(log->create, "cpu(0) 1:2:0 1:2:0 1:1:0"));
    CHECK(says(log->forward, "0 0 1 1 4 reqs 1 1 train 0"));
    CHECK(log->properties == 0 && log->operators == 0);
    free_arrays(outputs);
  }
  CHECK(holds(a.calls, VALUES(2)));
  free_all(a);
}

TEST(custom_operators_take_arrays_without_elements) {
  register_scaler();
  NDArrayHandle empty = array(SHAPE(0, 3), LIST(float, 0)), outputs[3];
  NDArrayHandle calls = array(SHAPE(1), LIST(float, 0));
  OK(call((struct Arrays){empty, empty, calls}, SCALER("factor", "1"), outputs));
  CHECK(has_shape(outputs[0], SHAPE(0, 3)) && holds(calls, VALUES(1)));
  free_arrays(HANDLES(empty, calls, outputs[0], outputs[1]));
}

TEST(custom_operators_are_differentiated) {
  const struct ScalerLog* log = register_scaler();
  struct Arrays a = new_arrays();
  NDArrayHandle outputs[3];
  OK(MXAutogradMarkVariables(1, &a.data, LIST(uint32_t, 3), &a.data_grad));
  record(a, SCALER("factor", "10"), outputs);
  CHECK(log->properties == 1 && log->operators == 1);

  OK(MXAutogradBackward(1, outputs, NULL, 1));
  CHECK(holds(a.data_grad, VALUES(130, 140)));
  CHECK(says(log->backward, "3 3 0 0 1- 1- 2 2 4 reqs 1 0 train 1"));
  CHECK(says(log->storage, "3:0 3:0 0:0 0:0 2:-1 2:-1 4:0"));
  OK(MXAutogradBackward(2, outputs, NULL, 0));
  CHECK(holds(a.data_grad, VALUES(161, 181)));
  CHECK(log->properties == 0 && log->operators == 0);
  free_arrays(outputs);
  free_all(a);
}

TEST(custom_operators_run_in_bound_symbols) {
  const struct ScalerLog* log = register_scaler();
  SymbolHandle input = variable("x"), squared = node("square", "squared", HANDLES(input), NULL);
  SymbolHandle net = node("Custom", "c", HANDLES(squared), SCALER("factor", "10"));
  uint32_t count;
  const char** names;
  OK(MXSymbolListArguments(net, &count, &names));
  CHECK(lists(count, names, "x c_weight"));
  OK(MXSymbolListAuxiliaryStates(net, &count, &names));
  CHECK(lists(count, names, "c_calls"));
  OK(MXSymbolListOutputs(net, &count, &names));
  CHECK(lists(count, names, "c_output c_total"));

  const int *ranks[3], **shapes[3];
  int is_complete;
  for (uint32_t known = 0; known < 2; ++known) {
    OK(MXSymbolInferShapePartialEx(net, known, PARAMS("x"), LIST(uint32_t, 0, 2), LIST(int, 2, 3),
                                   &count, &ranks[0], &shapes[0], &count, &ranks[1], &shapes[1],
                                   &count, &ranks[2], &shapes[2], &is_complete));
    CHECK(is_complete == (int)known);
  }
  CHECK(ranks[0][1] == 2 && shapes[0][1][1] == 3 && shapes[1][0][0] == 2 && shapes[2][0][0] == 1);

  struct Arrays a = new_arrays();
  ExecutorHandle executor;
  OK(MXExecutorBind(net, kCpu, 0, 2, HANDLES(a.data, a.weight), HANDLES(a.data_grad, a.weight_grad),
                    LIST(uint32_t, 1, 3), 1, &a.calls, &executor));
  free_symbols(HANDLES(input, squared, net));
  for (int step = 0; step < 3; ++step) {
    OK(MXExecutorForward(executor, 1));
    OK(MXExecutorBackward(executor, 0, NULL));
  }
  NDArrayHandle* outputs;
  OK(MXExecutorOutputs(executor, &count, &outputs));
  CHECK(holds(outputs[0], VALUES(30, 160)) && holds(outputs[1], VALUES(5)));
  CHECK(holds(a.data_grad, VALUES(62, 164)) && holds(a.weight_grad, VALUES(130, 220)));
  CHECK(holds(a.calls, VALUES(3)) && log->created == 1);
  CHECK(says(log->forward, "0 0 1 1 4 reqs 1 1 train 1"));
  free_arrays(HANDLES(outputs[0], outputs[1]));
  OK(MXExecutorFree(executor));
  CHECK(log->properties == 0 && log->operators == 0);
  free_all(a);
}

TEST(custom_operators_choose_how_arrays_are_stored) {
  const struct ScalerLog* log = register_scaler();
  struct Arrays a = new_arrays();
  NDArrayHandle dense = a.data, outputs[3];
  a.data = invoke("cast_storage", HANDLES(dense), PARAMS("stype", "row_sparse"));
  OK(MXAutogradMarkVariables(1, &a.data, LIST(uint32_t, 1), &a.data_grad));
  record(a, SCALER("sparse", "1"), outputs);
  CHECK(says(log->forward, "0s 0 1s 1 4 reqs 1 1 train 0"));
  OK(MXAutogradBackward(1, outputs, NULL, 0));
  CHECK(says(log->backward, "3 3 0s 0 1- 1- 2s 2 4 reqs 1 0 train 1"));
  CHECK(holds(a.data_grad, VALUES(3, 4)));
  free_arrays(outputs);

  OK(call(a, SCALER("callbacks", "8"), outputs));
  CHECK(says(log->forward, "0 0 1 1 4 reqs 1 1 train 0") && holds(outputs[0], VALUES(3, 8)));
  free_arrays(HANDLES(dense, outputs[0], outputs[1]));
  free_all(a);
}

TEST(custom_operators_have_their_mistakes_named) {
  const struct ScalerLog* log = register_scaler();
  const char* cases[][3] = {
      {"unknown", "key", "the callback CustomOpPropCreator of the custom operator scaler failed"},
      {"callbacks", "0", "gave no list of callbacks"},
      {"callbacks", "6", "CreateOperator of the custom operator scaler is missing"},
      {"fault", "ListArguments", "ListArguments of the custom operator scaler failed"},
      {"fault", "InferShape", "InferShape of the custom operator scaler failed"},
      {"fault", "InferType", "InferType of the custom operator scaler failed"},
      {"fault", "CreateOperator", "CreateOperator of the custom operator scaler failed"},
      {"fault", "Forward", "Forward of the custom operator scaler failed"},
      {"fault", "no outputs", "scaler lists no outputs"},
      {"fault", "no shapes", "no whole shape for output"},
      {"fault", "no sizes", "gave no sizes for shape 3"},
      {"fault", "dtype", "gave 99, which is the code of no dtype"},
      {"fault", "stype", "gave 3, which is the code of no storage type"},
      {"fault", "id", "gave 6, which is none of the ids"}};
  struct Arrays a = new_arrays();
  NDArrayHandle outputs[3];
  for (size_t i = 0; i < COUNT(cases); ++i) {
    FAILS(call(a, SCALER(cases[i][0], cases[i][1]), outputs), cases[i][2]);
  }
  OK(MXAutogradMarkVariables(1, &a.data, LIST(uint32_t, 1), &a.data_grad));
  for (int i = 0; i < 2; ++i) {
    record(a, SCALER("fault", i == 0 ? "Backward" : "no Backward"), outputs);
    FAILS(MXAutogradBackward(1, outputs, NULL, 0), i == 0 ? "scaler failed" : "scaler is missing");
    CHECK(holds(a.data_grad, VALUES(100, 100)));
    free_arrays(outputs);
  }
  CHECK(log->properties == 0 && log->operators == 0);
  free_all(a);
}

TEST(custom_operators_refuse_bad_arguments) {
  register_scaler();
  FAILS(MXCustomOpRegister(NULL, NULL), "op_type is null");
  FAILS(MXCustomOpRegister("scaler", NULL), "creator is null");
  struct Arrays a = new_arrays();
  NDArrayHandle integers = typed_array(kInt32, SHAPE(2), LIST(int32_t, 1, 2)), outputs[3];
  FAILS(call(a, PARAMS("op_type", "other"), outputs), "no operator is registered as 'other'");
  FAILS(call((struct Arrays){a.data, a.calls, a.calls}, SCALER("factor", "1"), outputs),
        "weight has shape (1,); expected (2,)");
  FAILS(call((struct Arrays){a.data, integers, a.calls}, SCALER("factor", "1"), outputs),
        "weight is int32; expected float32");
  OK(MXNDArrayFree(integers));
  free_all(a);
}
