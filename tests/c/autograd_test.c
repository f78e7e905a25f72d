#include "objects.h"

static void record(bool is_on) {
  int before;
  OK(MXAutogradSetIsRecording(is_on, &before));
}

/* A variable that holds 1, 2, 3. */
static NDArrayHandle marked(uint32_t req) {
  NDArrayHandle x = array(SHAPE(3), LIST(float, 1, 2, 3));
  NDArrayHandle grad = array(SHAPE(3), LIST(float, 10, 10, 10));
  OK(MXAutogradMarkVariables(1, &x, &req, &grad));
  OK(MXNDArrayFree(grad));
  return x;
}

static bool has_gradient(NDArrayHandle x, size_t count, const float* expected) {
  NDArrayHandle grad;
  OK(MXNDArrayGetGrad(x, &grad));
  const bool result = holds(grad, count, expected);
  OK(MXNDArrayFree(grad));
  return result;
}

TEST(the_switches_give_what_they_were) {
  int before;
  bool recording, training;
  OK(MXAutogradSetIsTraining(1, &before));
  OK(MXAutogradIsRecording(&recording));
  OK(MXAutogradIsTraining(&training));
  CHECK(before == 0 && !recording && training);
  OK(MXAutogradSetIsTraining(0, &before));
  CHECK(before == 1);
  FAILS(MXAutogradSetIsRecording(1, NULL), "prev is null");
  OK(MXAutogradIsRecording(&recording));
  CHECK(!recording);
}

TEST(a_backward_pass_writes_or_adds) {
  NDArrayHandle written = marked(1);
  NDArrayHandle added = marked(3);
  record(true);
  NDArrayHandle product = invoke("elemwise_mul", HANDLES(written, added), NULL);
  record(false);
  NDArrayHandle weights = array(SHAPE(3), LIST(float, 2, 2, 2));
  OK(MXAutogradBackward(1, &product, &weights, 1));
  OK(MXAutogradComputeGradient(1, &product));
  CHECK(has_gradient(written, VALUES(1, 2, 3)) && has_gradient(added, VALUES(13, 16, 19)));
  CHECK(MXAutogradComputeGradient(1, &product) == -1);

  int is_fresh;
  OK(MXNDArrayGetGradState(written, &is_fresh));
  CHECK(is_fresh == 1);
  OK(MXNDArraySetGradState(written, 0));
  OK(MXNDArrayGetGradState(written, &is_fresh));
  CHECK(is_fresh == 0);
  FAILS(MXNDArraySetGradState(weights, 1), "no variable");
  free_arrays(HANDLES(written, added, product, weights));
}

TEST(views_and_given_outputs_are_recorded) {
  NDArrayHandle x = marked(1);
  NDArrayHandle column, rows, row, first;
  NDArrayHandle total = array(SHAPE(1), LIST(float, 0));
  record(true);
  OK(MXNDArrayReshape(x, 2, LIST(int, 3, 1), &column));
  OK(MXNDArraySlice(column, 1, 3, &rows));
  OK(MXNDArrayAt(rows, 1, &row));
  OK(MXNDArrayReshape(x, 1, LIST(int, 1), &first));
  OK(MXImperativeInvoke(op("elemwise_mul"), 2, HANDLES(row, first), LIST(int, 1),
                        LIST(NDArrayHandle*, &total), 0, NULL, NULL));
  record(false);
  OK(MXAutogradComputeGradient(1, &total));
  CHECK(has_gradient(x, VALUES(3, 0, 1)));
  free_arrays(HANDLES(x, column, rows, row, first, total));
}

TEST(a_gradient_has_a_gradient) {
  NDArrayHandle x = marked(1);
  record(true);
  NDArrayHandle cube = invoke("_power_scalar", HANDLES(x), PARAMS("scalar", "3"));
  NDArrayHandle* grads;
  int* stypes;
  OK(MXAutogradBackwardEx(1, &cube, NULL, 1, &x, 1, 1, 1, &grads, &stypes));
  record(false);
  NDArrayHandle slope = grads[0];
  CHECK(stypes[0] == kDense && holds(slope, VALUES(3, 12, 27)));
  CHECK(has_gradient(x, VALUES(10, 10, 10)));
  OK(MXAutogradBackwardEx(1, &slope, NULL, 0, NULL, 0, 0, 1, NULL, NULL));
  CHECK(has_gradient(x, VALUES(6, 12, 18)));
  free_arrays(HANDLES(x, cube, slope));
}

TEST(history_becomes_a_symbol_and_detaching_drops_it) {
  NDArrayHandle x = marked(1);
  NDArrayHandle constant, grad;
  OK(MXNDArrayDetach(x, &constant));
  OK(MXNDArrayGetGrad(constant, &grad));
  CHECK(grad == NULL);
  record(true);
  NDArrayHandle y = invoke("exp", HANDLES(x), NULL);
  record(false);
  SymbolHandle symbol;
  OK(MXAutogradGetSymbol(y, &symbol));
  const char* name;
  int found;
  OK(MXSymbolGetAttr(symbol, "op_name", &name, &found));
  CHECK(found && strcmp(name, "exp") == 0);
  OK(MXSymbolFree(symbol));
  free_arrays(HANDLES(x, constant, y));
}

TEST(one_bad_variable_leaves_all_unmarked) {
  NDArrayHandle x = array(SHAPE(1), LIST(float, 1));
  NDArrayHandle y = array(SHAPE(2), LIST(float, 1, 2));
  FAILS(MXAutogradMarkVariables(2, HANDLES(x, y), LIST(uint32_t, 1, 1), HANDLES(x, x)),
        "the gradient buffer");
  FAILS(MXAutogradMarkVariables(1, &x, LIST(uint32_t, 4), &x), "code 4");
  FAILS(MXAutogradMarkVariables(1, &x, NULL, &x), "reqs_array is null");
  NDArrayHandle grad;
  OK(MXNDArrayGetGrad(x, &grad));
  CHECK(grad == NULL);
  free_arrays(HANDLES(x, y));
}
