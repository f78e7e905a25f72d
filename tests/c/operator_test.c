#include "objects.h"

struct Info {
  const char *name, *doc, *count_field;
  uint32_t count;
  const char **names, **types, **docs;
};

static struct Info info_of(AtomicSymbolCreator creator) {
  struct Info info;
  OK(MXSymbolGetAtomicSymbolInfo(creator, &info.name, &info.doc, &info.count, &info.names,
                                 &info.types, &info.docs, &info.count_field, NULL));
  return info;
}

static bool has_type(const char* op_name, const char* argument, const char* type) {
  const struct Info info = info_of(op(op_name));
  for (uint32_t i = 0; i < info.count; ++i) {
    if (strcmp(info.names[i], argument) == 0) return lists(1, info.types + i, type);
  }
  return false;
}

TEST(every_operator_describes_itself) {
  uint32_t count, name_count;
  AtomicSymbolCreator* creators;
  const char** names;
  OK(MXSymbolListAtomicSymbolCreators(&count, &creators));
  OK(MXListAllOpNames(&name_count, &names));
  CHECK(count > 300 && name_count > count);
  for (uint32_t i = 0; i < count; ++i) {
    const char* name;
    OK(MXSymbolGetAtomicSymbolName(creators[i], &name));
    CHECK(op(name) == creators[i] && strlen(info_of(creators[i]).doc) > 0);
  }
  OK(NNListAllOpNames(&name_count, &names));
  for (uint32_t i = 0; i < name_count; ++i) op(names[i]);
  OpHandle handle;
  FAILS(NNGetOpHandle("absent", &handle), "absent");
  FAILS(MXSymbolGetAtomicSymbolName(&handle, names), "creator is no operator");
}

TEST(types_read_as_generators_expect) {
  CHECK(has_type("FullyConnected", "weight", "NDArray-or-Symbol"));
  CHECK(has_type("FullyConnected", "num_hidden", "int, required"));
  CHECK(has_type("FullyConnected", "flatten", "boolean, optional, default=1"));
  CHECK(has_type("Convolution", "kernel", "Shape(tuple), required"));
  CHECK(has_type("argmax", "axis", "int or None, optional, default=None"));
  CHECK(has_type("take", "mode", "{'clip', 'wrap', 'raise'}, optional, default='clip'"));
  CHECK(has_type("Concat", "data", "NDArray-or-Symbol[]"));
  CHECK(strcmp(info_of(op("concat")).count_field, "num_args") == 0);
}

TEST(a_call_makes_its_outputs) {
  NDArrayHandle x = array(SHAPE(2), LIST(float, 1, 2));
  NDArrayHandle joined = invoke("concat", HANDLES(x, x), PARAMS("dim", "0"));
  int count = 0;
  NDArrayHandle* halves = NULL;
  const int* stypes;
  OK(MXImperativeInvokeEx(op("split"), 1, &joined, &count, &halves, 2,
                          LIST(const char*, "num_outputs", "axis"), LIST(const char*, "2", "0"),
                          &stypes));
  CHECK(count == 2 && stypes[1] == kDense && holds(halves[1], VALUES(1, 2)));
  free_arrays(HANDLES(x, joined, halves[0], halves[1]));
}

TEST(a_call_writes_into_arrays_and_fills_those_without_values) {
  NDArrayHandle x = array(SHAPE(2), LIST(float, 1, 2));
  NDArrayHandle* out = &x;
  int count = 1;
  OK(MXImperativeInvoke(op("elemwise_add"), 2, HANDLES(x, x), &count, &out, 0, NULL, NULL));
  CHECK(out == &x && holds(x, VALUES(2, 4)));

  NDArrayHandle mixed[] = {NULL, array(SHAPE(1), LIST(float, 0))};
  OK(MXNDArrayCreateNone(mixed));
  out = mixed;
  count = 2;
  OK(MXImperativeInvoke(op("split"), 1, &x, &count, &out, 2,
                        LIST(const char*, "num_outputs", "axis"), LIST(const char*, "2", "0")));
  CHECK(holds(mixed[0], VALUES(2)) && holds(mixed[1], VALUES(4)));
  FAILS(MXImperativeInvoke(op("relu"), 1, &x, &count, &out, 0, NULL, NULL),
        "got 2 outputs; expected 1");
  free_arrays(HANDLES(x, mixed[0], mixed[1]));
}

TEST(a_bad_call_names_its_fault) {
  NDArrayHandle x = array(SHAPE(2), LIST(float, 1, 2));
  NDArrayHandle y = array(SHAPE(3), LIST(float, 1, 2, 3));
  int count = 0;
  NDArrayHandle* out = NULL;
  const char* keys[] = {"axis", "axis"};
  const char* values[] = {"first", NULL};
  AtomicSymbolCreator add = op("elemwise_add");
  FAILS(MXImperativeInvoke(add, 2, HANDLES(x, y), &count, &out, 0, NULL, NULL), "(3,)");
  FAILS(MXImperativeInvoke(add, 1, &x, &count, &out, 0, NULL, NULL), "expected 2");
  FAILS(MXImperativeInvoke(add, 2, HANDLES(x), &count, &out, 0, NULL, NULL), "inputs[1] is null");
  FAILS(MXImperativeInvoke(add, -1, &x, &count, &out, 0, NULL, NULL), "length of inputs");
  FAILS(MXImperativeInvoke(NULL, 1, &x, &count, &out, 0, NULL, NULL), "creator is null");
  FAILS(MXImperativeInvoke(op("relu"), 1, &x, &count, NULL, 0, NULL, NULL), "outputs is null");
  FAILS(MXImperativeInvoke(op("Cast"), 1, &x, &count, &out, 1, keys, values), "axis");
  FAILS(MXImperativeInvoke(op("sum"), 1, &x, &count, &out, 1, keys, values), "'first'");
  FAILS(MXImperativeInvoke(op("sum"), 1, &x, &count, &out, 2, keys, values), "vals[1] is null");
  FAILS(MXImperativeInvoke(op("sum"), 1, &x, &count, &out, 2, keys, keys), "'axis' twice");
  CHECK(out == NULL);
  free_arrays(HANDLES(x, y));
}
