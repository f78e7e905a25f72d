/* c_predict_api.h, and the model under it. */
#include <pthread.h>

#include "files.h"
#include "mxnet/c_predict_api.h"
#include "objects.h"

/* A checkpoint of out = 2 * fc, where fc = (x0 + x1 + 1, x1), under a loss layer with a label. */
struct Checkpoint {
  const char *symbol_path, *param_path;
  const char *json, *params;
  size_t size;
};

static struct Checkpoint checkpoint_of(SymbolHandle net, uint32_t count, const char** names) {
  struct Checkpoint files = {.symbol_path = scratch_path("model-symbol.json"),
                             .param_path = scratch_path("model-0000.params")};
  NDArrayHandle arrays[] = {array(SHAPE(2, 2), LIST(float, 1, 1, 0, 1)),
                            array(SHAPE(2), LIST(float, 1, 0))};
  OK(MXSymbolSaveToFile(net, files.symbol_path));
  OK(MXNDArraySave(files.param_path, count, arrays, names));
  OK(MXSymbolSaveToJSON(net, &files.json));
  files.params = contents_of(files.param_path, &files.size);
  free_arrays(HANDLES(arrays[0], arrays[1]));
  OK(MXSymbolFree(net));
  return files;
}

static SymbolHandle network(void) {
  SymbolHandle data = variable("data");
  SymbolHandle fc = node("FullyConnected", "fc", HANDLES(data), PARAMS("num_hidden", "2"));
  SymbolHandle twice = node("_mul_scalar", "twice", HANDLES(fc), PARAMS("scalar", "2"));
  SymbolHandle loss = node("LinearRegressionOutput", "out", HANDLES(twice), NULL);
  free_symbols(HANDLES(data, fc, twice));
  return loss;
}

static struct Checkpoint checkpoint(void) {
  return checkpoint_of(network(), 2, LIST(const char*, "arg:fc_weight", "arg:fc_bias"));
}

static const char* data_key[] = {"data"};
static const uint32_t kStarts[] = {0, 2};
static const uint32_t kOneRow[] = {1, 2};

static int create(struct Checkpoint files, const char* key, const uint32_t* shape,
                  PredictorHandle* out) {
  return MXPredCreate(files.json, files.params, (int)files.size, kCpu, 0, 1, &key, kStarts, shape,
                      out);
}

static bool predicts(PredictorHandle predictor, uint32_t index, size_t count, const float* values) {
  float actual[8];
  return MXPredForward(predictor) == 0 && MXPredGetOutput(predictor, index, actual, count) == 0 &&
         agree(actual, count, values);
}

TEST(a_predictor_needs_no_label) {
  const struct Checkpoint files = checkpoint();
  PredictorHandle predictor;
  OK(create(files, "data", kOneRow, &predictor));
  uint32_t* shape;
  uint32_t rank;
  int dtype;
  OK(MXPredGetOutputShape(predictor, 0, &shape, &rank));
  OK(MXPredGetOutputType(predictor, 0, &dtype));
  float output[3];
  FAILS(MXPredGetOutput(predictor, 0, output, 2), "before MXPredForward");
  OK(MXPredSetInput(predictor, "data", LIST(float, 1, 2), 2));
  CHECK(predicts(predictor, 0, VALUES(8, 4)));
  CHECK(rank == 2 && shape[0] == 1 && shape[1] == 2 && dtype == kFloat32);

  OK(MXPredSetInput(predictor, "data", LIST(float, 0, 1), 2));
  int left = 1;
  for (int step = 0; left > 0; ++step) OK(MXPredPartialForward(predictor, step, &left));
  OK(MXPredGetOutput(predictor, 0, output, 2));
  CHECK(agree(output, VALUES(4, 2)));

  FAILS(MXPredSetInput(predictor, "data", output, 3), "the buffer has 3 elements, but data has 2");
  FAILS(MXPredSetInput(predictor, "date", output, 2), "no input 'date'; it takes data");
  FAILS(MXPredSetInput(predictor, "data", NULL, 2), "data is null");
  FAILS(MXPredGetOutput(predictor, 0, output, 3), "the buffer has 3 elements");
  FAILS(MXPredGetOutput(predictor, 1, output, 2), "no output 1");
  FAILS(MXPredGetOutputShape(predictor, 1, &shape, &rank), "no output 1");
  FAILS(MXPredForward(NULL), "handle is null");
  OK(MXPredFree(predictor));
}

TEST(a_predictor_that_cannot_work_says_why) {
  struct Checkpoint files = checkpoint();
  PredictorHandle predictor;
  FAILS(create(files, "date", kOneRow, &predictor), "no input 'date'");
  FAILS(create(files, "data", LIST(uint32_t, 1, 3), &predictor), "fc");
  FAILS(create(files, "data", LIST(uint32_t, 0, 2), &predictor), "infer the shape of 'data'");
  files.size -= 1;
  FAILS(create(files, "data", kOneRow, &predictor), "the parameters: ");
  files.size = -1;
  FAILS(create(files, "data", kOneRow, &predictor), "length of param_bytes");

  files = checkpoint_of(network(), 2, LIST(const char*, "0.weight", "0.bias"));
  FAILS(create(files, "data", kOneRow, &predictor), "none of the parameters, such as '0.weight'");

  files = checkpoint_of(network(), 1, LIST(const char*, "fc_weight"));
  OK(create(files, "data", kOneRow, &predictor));
  FAILS(MXPredForward(predictor), "'fc_bias' is not among the parameters");
  OK(MXPredSetInput(predictor, "fc_bias", LIST(float, 3, 4), 2));
  CHECK(predicts(predictor, 0, VALUES(6, 8)));
  OK(MXPredFree(predictor));
}

TEST(a_reshaped_predictor_is_apart_from_its_source) {
  const struct Checkpoint files = checkpoint();
  PredictorHandle small, large;
  OK(create(files, "data", kOneRow, &small));
  OK(MXPredReshape(1, data_key, kStarts, LIST(uint32_t, 2, 2), small, &large));
  OK(MXPredSetInput(small, "fc_bias", LIST(float, 5, 6), 2));
  CHECK(predicts(small, 0, VALUES(10, 12)));
  FAILS(MXPredReshape(1, data_key, kStarts, LIST(uint32_t, 2, 5), small, &large), "fc");
  OK(MXPredFree(small));
  OK(MXPredSetInput(large, "data", LIST(float, 1, 2, 0, 1), 4));
  CHECK(predicts(large, 0, VALUES(8, 4, 4, 2)));
  OK(MXPredFree(large));
}

TEST(a_predictor_gives_inner_values) {
  const struct Checkpoint files = checkpoint();
  PredictorHandle predictor;
  const char* inputs[] = {"data", "out_label"};
  const uint32_t starts[] = {0, 2, 4};
  const uint32_t sizes[] = {1, 2, 1, 2};
  FAILS(MXPredCreatePartialOut(files.json, files.params, files.size, kCpu, 0, 2, inputs, starts,
                               sizes, 1, LIST(const char*, "absent"), &predictor),
        "no node or output named 'absent'");
  OK(MXPredCreatePartialOut(files.json, files.params, files.size, kCpu, 0, 2, inputs, starts, sizes,
                            2, LIST(const char*, "twice_output", "fc"), &predictor));
  CHECK(predicts(predictor, 0, VALUES(2, 0)) && predicts(predictor, 1, VALUES(1, 0)));
  OK(MXPredFree(predictor));
}

TEST(a_predictor_takes_and_gives_other_dtypes) {
  SymbolHandle data = variable("data");
  const struct Checkpoint files =
      checkpoint_of(node("negative", "n", HANDLES(data), NULL), 0, NULL);
  OK(MXSymbolFree(data));
  PredictorHandle predictor;
  OK(MXPredCreateEx(files.json, NULL, 0, kCpu, 0, 1, data_key, kStarts, kOneRow, 1, data_key,
                    LIST(int, kInt64), &predictor));
  int64_t values[] = {(1LL << 60) + 1, 2};
  int dtype;
  OK(MXPredSetInput(predictor, "data", (const float*)values, 2));
  OK(MXPredForward(predictor));
  OK(MXPredGetOutput(predictor, 0, (float*)values, 2));
  OK(MXPredGetOutputType(predictor, 0, &dtype));
  CHECK(dtype == kInt64 && values[0] == -(1LL << 60) - 1 && values[1] == -2);
  OK(MXPredFree(predictor));
}

TEST(an_input_holds_floats_unless_the_client_says_otherwise) {
  SymbolHandle data = variable("data");
  OK(MXSymbolSetAttr(data, "__dtype__", "1"));
  struct Checkpoint files = checkpoint_of(node("negative", "n", HANDLES(data), NULL), 0, NULL);
  OK(MXSymbolFree(data));
  PredictorHandle predictor;
  OK(MXPredCreate(files.json, NULL, 0, kCpu, 0, 1, data_key, kStarts, kOneRow, &predictor));
  OK(MXPredSetInput(predictor, "data", LIST(float, 1, 2), 2));
  CHECK(predicts(predictor, 0, VALUES(-1, -2)));
  OK(MXPredFree(predictor));

  files = checkpoint();
  FAILS(
      MXPredCreateEx(files.json, files.params, files.size, kCpu, 0, 1, data_key, kStarts, kOneRow,
                     2, PARAMS("fc_weight", "fc_bias"), LIST(int, kFloat64, kFloat64), &predictor),
      "float64");
}

static void note_name(const char* name, NDArrayHandle value, void* names) {
  strcat(strcat(names, name), " ");
  MXNDArrayFree(value);
}

TEST(a_monitor_sees_each_operator) {
  const struct Checkpoint files = checkpoint();
  PredictorHandle predictor;
  OK(create(files, "data", kOneRow, &predictor));
  char names[512] = "";
  OK(MXPredSetMonitorCallback(predictor, note_name, names, false));
  CHECK(predicts(predictor, 0, VALUES(2, 0)));
  CHECK(strcmp(names, "fc_output twice_output out_output ") == 0);
  OK(MXPredSetMonitorCallback(predictor, note_name, names, true));
  OK(MXPredForward(predictor));
  CHECK(strstr(names, "fc_weight") != NULL);
  names[0] = '\0';
  OK(MXPredSetMonitorCallback(predictor, NULL, NULL, false));
  CHECK(predicts(predictor, 0, VALUES(2, 0)) && names[0] == '\0');
  OK(MXPredFree(predictor));
}

static char later_names[512];

static void hand_over(const char* name, NDArrayHandle value, void* predictor) {
  (void)name;
  MXPredSetMonitorCallback(predictor, note_name, later_names, false);
  MXNDArrayFree(value);
}

static void free_predictor(const char* name, NDArrayHandle value, void* predictor) {
  if (strcmp(name, "fc_output") == 0) MXPredFree(predictor);
  MXNDArrayFree(value);
}

TEST(a_monitor_may_replace_itself_or_free_its_predictor) {
  PredictorHandle predictor;
  OK(create(checkpoint(), "data", kOneRow, &predictor));
  OK(MXPredSetMonitorCallback(predictor, hand_over, predictor, false));
  CHECK(predicts(predictor, 0, VALUES(2, 0)) && later_names[0] == '\0');
  OK(MXPredForward(predictor));
  CHECK(strcmp(later_names, "fc_output twice_output out_output ") == 0);
  OK(MXPredSetMonitorCallback(predictor, free_predictor, predictor, false));
  OK(MXPredForward(predictor));
}

enum { kThreads = 4 };

/* Each gives null if all was well. */
static bool all_succeed(void* (*body)(void*), void** handles) {
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i)
    CHECK(pthread_create(threads + i, NULL, body, handles[i]) == 0);
  bool is_well = true;
  for (int i = 0; i < kThreads; ++i) {
    void* failure;
    CHECK(pthread_join(threads[i], &failure) == 0);
    is_well = is_well && failure == NULL;
  }
  return is_well;
}

static void* use_predictor(void* predictor) {
  for (int i = 0; i < 200; ++i) {
    if (MXPredSetInput(predictor, "data", LIST(float, i, 1), 2) != 0) return predictor;
    if (!predicts(predictor, 0, VALUES(2 * (i + 2), 2))) return predictor;
  }
  return MXPredFree(predictor) == 0 ? NULL : predictor;
}

TEST(each_thread_has_a_predictor_of_one_model) {
  const struct Checkpoint files = checkpoint();
  PredictorHandle predictors[kThreads];
  FAILS(MXPredCreateMultiThread(files.json, files.params, files.size, kCpu, 0, 1, data_key, kStarts,
                                kOneRow, 0, predictors),
        "num_threads is 0");
  OK(MXPredCreateMultiThread(files.json, files.params, files.size, kCpu, 0, 1, data_key, kStarts,
                             kOneRow, kThreads, predictors));
  CHECK(all_succeed(use_predictor, predictors));
}

static void* use_model(void* model) {
  for (int i = 0; i < 200; ++i) {
    const int64_t rows = 1 + i % 3;
    const float inputs[] = {i, 1, 0, 0, 0, 0};
    float results[6];
    NDArrayHandle input;
    NDArrayHandle* outputs;
    uint32_t count;
    if (MXNDArrayCreateEx64(LIST(int64_t, rows, 2), 2, kCpu, i % 2, 0, kFloat32, &input) != 0 ||
        MXNDArraySyncCopyFromCPU(input, inputs, 2 * rows) != 0 ||
        MxweaveModelPredict(model, 1, NULL, &input, &count, &outputs) != 0 ||
        MXNDArraySyncCopyToCPU(outputs[0], results, 2 * rows) != 0 ||
        !agree(results, VALUES(2 * (i + 2), 2))) {
      return model;
    }
    MXNDArrayFree(input);
    MXNDArrayFree(outputs[0]);
  }
  return NULL;
}

TEST(threads_share_a_model_and_change_its_shapes) {
  const struct Checkpoint files = checkpoint();
  MxweaveModelHandle model;
  OK(MxweaveModelLoad(files.symbol_path, files.param_path, kCpu, 0, 0, NULL, &model));
  CHECK(all_succeed(use_model, HANDLES(model, model, model, model)));
  OK(MxweaveModelFree(model));
  FAILS(MxweaveModelLoad(files.symbol_path, files.symbol_path, kCpu, 0, 0, NULL, &model),
        "model-symbol.json");
}

TEST(a_model_names_its_inputs_and_outputs) {
  const struct Checkpoint files = checkpoint();
  MxweaveModelHandle model;
  OK(MxweaveModelCreate(files.json, files.params, files.size, kCpu, 0, 2,
                        LIST(const char*, "out", "fc"), &model));
  uint32_t count;
  const char** names;
  OK(MxweaveModelListInputs(model, &count, &names));
  CHECK(lists(count, names, "data"));
  OK(MxweaveModelListOutputs(model, &count, &names));
  CHECK(lists(count, names, "out_output fc_output"));
  NDArrayHandle x = array(SHAPE(1, 2), LIST(float, 1, 2));
  NDArrayHandle* outputs;
  FAILS(MxweaveModelPredict(model, 0, NULL, NULL, &count, &outputs), "takes 1 (data)");
  FAILS(MxweaveModelPredict(model, 0, data_key, NULL, &count, &outputs), "'data' is neither");
  FAILS(MxweaveModelPredict(model, 1, names, &x, &count, &outputs), "no input 'out_output'");
  OK(MxweaveModelPredict(model, 1, data_key, &x, &count, &outputs));
  OK(MxweaveModelFree(model));
  CHECK(count == 2 && holds(outputs[0], VALUES(8, 4)) && holds(outputs[1], VALUES(4, 2)));
  free_arrays(HANDLES(x, outputs[0], outputs[1]));
}

TEST(a_list_gives_any_dtype_as_floats) {
  const char* path = scratch_path("mean.nd");
  NDArrayHandle mean = typed_array(kUint8, SHAPE(1, 3), LIST(uint8_t, 1, 2, 250));
  OK(MXNDArraySave(path, 1, &mean, LIST(const char*, "mean_img")));
  OK(MXNDArrayFree(mean));
  size_t size;
  const char* bytes = contents_of(path, &size);
  NDListHandle list;
  uint32_t length, rank;
  FAILS(MXNDListCreate(bytes, -1, &list, &length), "length of nd_file_bytes");
  OK(MXNDListCreate(bytes, (int)size, &list, &length));
  const char* key;
  const float* values;
  const uint32_t* shape;
  OK(MXNDListGet(list, 0, &key, &values, &shape, &rank));
  CHECK(length == 1 && strcmp(key, "mean_img") == 0 && rank == 2 && shape[1] == 3);
  CHECK(agree(values, VALUES(1, 2, 250)));
  FAILS(MXNDListGet(list, 1, &key, &values, &shape, &rank), "no array 1");
  OK(MXNDListFree(list));
}
