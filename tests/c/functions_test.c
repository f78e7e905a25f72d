/* The expected values are those that MXNet 1.9.1 gives. */
#include "objects.h"

/* A PNG file of 3 x 2 pixels. Red is 10 y + x, green 100 more and blue 200 more. */
static char kImage[] =
    "\x89\x50\x4e\x47\x0d\x0a\x1a\x0a\x00\x00\x00\x0d\x49\x48\x44\x52\x00\x00\x00\x03\x00\x00\x00"
    "\x02\x08\x02\x00\x00\x00\x12\x16\xf1\x4d\x00\x00\x00\x1c\x49\x44\x41\x54\x78\x9c\x63\x60\x48"
    "\x39\xc1\x98\x7a\x92\x29\xed\x14\x03\x57\xde\x25\xee\xfc\xcb\x3c\x05\x57\x00\x44\x06\x07\x75"
    "\xf5\xe6\x53\x5b\x00\x00\x00\x00\x49\x45\x4e\x44\xae\x42\x60\x82";

static FunctionHandle function(const char* name) {
  FunctionHandle handle;
  OK(MXGetFunction(name, &handle));
  return handle;
}

static NDArrayHandle none(void) {
  NDArrayHandle handle;
  OK(MXNDArrayCreateNone(&handle));
  return handle;
}

TEST(functions_describe_themselves) {
  const struct {
    const char *name, *arguments, *first_type;
    uint32_t arrays, scalars;
    int mask;
  } expected[] = {{"_set_value", "src", "real_t", 0, 1, 0},
                  {"_onehot_encode", "lhs rhs", "NDArray", 2, 0, 5},
                  {"fill_element_0index", "lhs mhs rhs", "NDArray", 3, 0, 5},
                  {"_imdecode", "mean index x0 y0 x1 y1 c size", "NDArray-or-Symbol", 1, 7, 5}};
  uint32_t count;
  FunctionHandle* all;
  OK(MXListFunctions(&count, &all));
  CHECK(count == COUNT(expected) && function("_copyto") == NULL);
  for (size_t i = 0; i < COUNT(expected); ++i) {
    const char *name, *doc, **names, **types, **docs, *returned;
    uint32_t arrays, scalars, targets;
    int mask;
    OK(MXFuncGetInfo(all[i], &name, &doc, &count, &names, &types, &docs, &returned));
    CHECK(strcmp(name, expected[i].name) == 0 && function(name) == all[i]);
    CHECK(lists(count, names, expected[i].arguments) && lists(1, types, expected[i].first_type));
    CHECK(*doc != '\0' && *docs[count - 1] != '\0' && *returned == '\0');
    OK(MXFuncDescribe(all[i], &arrays, &scalars, &targets, &mask));
    CHECK(arrays == expected[i].arrays && scalars == expected[i].scalars);
    CHECK(targets == 1 && mask == expected[i].mask);
  }
}

TEST(functions_make_or_overwrite_their_target) {
  NDArrayHandle matrix = array(SHAPE(2, 3), LIST(float, 1, 2, 3, 4, 5, 6));
  NDArrayHandle places = array(SHAPE(2), LIST(float, 2, 0));
  NDArrayHandle values = array(SHAPE(2), LIST(float, 9, 8));
  NDArrayHandle made = none();
  OK(MXFuncInvoke(function("_onehot_encode"), HANDLES(places, matrix), NULL, &made));
  CHECK(has_shape(made, SHAPE(2, 3)) && holds(made, VALUES(0, 0, 1, 1, 0, 0)));
  OK(MXFuncInvoke(function("fill_element_0index"), HANDLES(matrix, values, places), NULL, &matrix));
  CHECK(holds(matrix, VALUES(1, 2, 9, 8, 5, 6)));
  OK(MXFuncInvokeEx(function("_set_value"), NULL, LIST(float, 2.5f), &values, 0, NULL, NULL));
  CHECK(holds(values, VALUES(2.5f, 2.5f)));
  free_arrays(HANDLES(matrix, places, values, made));
}

/* The scalars are index, x0, y0, x1, y1 and c. */
static int decode(NDArrayHandle mean, const float* scalars, NDArrayHandle target) {
  float all[7] = {[6] = sizeof kImage - 1};
  memcpy(all, scalars, 6 * sizeof *all);
  return MXFuncInvokeEx(function("_imdecode"), &mean, all, &target, 1, LIST(char*, "str_img"),
                        LIST(char*, kImage));
}

static bool has_feature(const char* name) {
  const struct LibFeature* features;
  size_t count;
  OK(MXLibInfoFeatures(&features, &count));
  while (count > 0 && strcmp(features[count - 1].name, name) != 0) --count;
  return count > 0 && features[count - 1].enabled;
}

TEST(functions_decode_an_image) {
  if (!has_feature("OPENCV")) skip_test("this build has no OpenCV");
  NDArrayHandle no_mean = none(), whole = none(), part = none();
  NDArrayHandle mean = array(SHAPE(3, 1, 2), LIST(float, 1, 2, 3, 4, 5, 6));
  NDArrayHandle batch = array(SHAPE(2, 3, 1, 2), (float[12]){-1});
  OK(decode(no_mean, LIST(float, 0, 0, 0, 0, 0, 2), whole));
  CHECK(has_shape(whole, SHAPE(2, 2, 3)));
  CHECK(holds(whole, VALUES(200, 201, 202, 210, 211, 212, 100, 101, 102, 110, 111, 112)));
  OK(decode(no_mean, LIST(float, 0, 0, 1, 3, 2, 1), part));
  CHECK(has_shape(part, SHAPE(1, 1, 3)) && holds(part, VALUES(91, 92, 93)));
  OK(decode(mean, LIST(float, 1, 1, 0, 3, 1, 3), batch));
  CHECK(holds(batch, VALUES(-1, 0, 0, 0, 0, 0, 200, 200, 98, 98, -4, -4)));

  FAILS(decode(mean, LIST(float, 2, 1, 0, 3, 1, 3), batch), "index is 2");
  FAILS(decode(mean, LIST(float, 0, 0, 0, 0, 0, 3), batch), "mean has shape (3, 1, 2)");
  FAILS(decode(no_mean, LIST(float, 0, 1, 0, 4, 1, 3), batch), "no part of an image of 3 x 2");
  FAILS(decode(no_mean, LIST(float, 0, -1, 0, 3, 1, 3), batch), "x0 is -1");
  FAILS(decode(no_mean, LIST(float, 0, 0, 0, 0, 0, 4), batch), "c is 4");
  FAILS(decode(no_mean, LIST(float, 0, 0, 0, 0, 0, 3), batch), "(1, 3, 2, 3)");
  free_arrays(HANDLES(no_mean, whole, part, mean, batch));
}

TEST(functions_refuse_bad_arguments) {
  FunctionHandle fill = function("_set_value"), mark = function("_onehot_encode"), *all;
  const char *text, **texts;
  uint32_t count;
  int mask;
  FAILS(MXListFunctions(NULL, &all), "out_size is null");
  FAILS(MXListFunctions(&count, NULL), "out_array is null");
  FAILS(MXGetFunction(NULL, &fill), "name is null");
  FAILS(MXGetFunction("_set_value", NULL), "out is null");
  FAILS(MXFuncGetInfo(NULL, &text, &text, &count, &texts, &texts, &texts, NULL), "fun is null");
  FAILS(MXFuncGetInfo(fill, &text, &text, NULL, &texts, &texts, &texts, NULL), "num_args is null");
  FAILS(MXFuncDescribe(op("exp"), &count, &count, &count, &mask), "not one that MXListFunctions");
  FAILS(MXFuncDescribe(fill, &count, &count, &count, NULL), "type_mask is null");

  NDArrayHandle vector = array(SHAPE(2), LIST(float, 1, 0)), empty = none();
  NDArrayHandle matrix = array(SHAPE(2, 2), (float[4]){0});
  float zeros[7] = {0};
  char** words = LIST(char*, "word");
  FAILS(MXFuncInvoke(NULL, NULL, zeros, &vector), "fun is null");
  FAILS(MXFuncInvoke(fill, NULL, NULL, &vector), "scalar_args is null");
  FAILS(MXFuncInvoke(fill, NULL, zeros, NULL), "mutate_vars is null");
  FAILS(MXFuncInvoke(fill, NULL, zeros, &empty), "the target is an array without values");
  FAILS(MXFuncInvoke(mark, NULL, NULL, &empty), "use_vars is null");
  FAILS(MXFuncInvoke(mark, HANDLES(vector), NULL, &empty), "use_vars[1] is null");
  FAILS(MXFuncInvoke(mark, HANDLES(vector, matrix), NULL, &vector), "(2, 2)");
  FAILS(MXFuncInvoke(function("_imdecode"), &empty, zeros, &empty), "0 parameters; expected 1");
  FAILS(MXFuncInvokeEx(fill, NULL, zeros, &vector, 1, words, words), "1 parameters; expected 0");
  FAILS(MXFuncInvokeEx(fill, NULL, zeros, &vector, 1, NULL, words), "param_keys is null");
  FAILS(MXFuncInvokeEx(fill, NULL, zeros, &vector, 1, words, NULL), "param_vals is null");
  CHECK(holds(vector, VALUES(1, 0)));
  free_arrays(HANDLES(vector, empty, matrix));
}
