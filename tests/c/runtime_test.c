/* Errors, the lifetime of results, and the process's settings. */
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "objects.h"

static void* fail_in_another_thread(void* seen_before) {
  *(bool*)seen_before = strlen(MXGetLastError()) > 0;
  MXGetGPUCount(NULL);
  return NULL;
}

TEST(each_thread_has_its_own_last_error) {
  NDArrayHandle out;
  FAILS(MXNDArrayDetach(NULL, &out), "MXNDArrayDetach: handle is null");
  pthread_t thread;
  bool seen_before = true;
  CHECK(pthread_create(&thread, NULL, fail_in_another_thread, &seen_before) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
  int version;
  OK(MXGetVersion(&version));
  CHECK(!seen_before && version == 10901);
  CHECK(strcmp(MXGetLastError(), "MXNDArrayDetach: handle is null") == 0);
}

TEST(the_null_argument_is_named) {
  const struct LibFeature* features;
  size_t size;
  FAILS(MXLibInfoFeatures(NULL, &size), "MXLibInfoFeatures: libFeature is null");
  FAILS(MXLibInfoFeatures(&features, NULL), "MXLibInfoFeatures: size is null");
}

TEST(a_result_outlasts_other_functions_and_failed_calls) {
  SymbolHandle first = variable("first");
  SymbolHandle second = variable("second");
  uint32_t count;
  const char** arguments;
  const char** outputs;
  OK(MXSymbolListArguments(first, &count, &arguments));
  OK(MXSymbolListOutputs(second, &count, &outputs));
  FAILS(MXSymbolListArguments(second, NULL, &outputs), "out_size is null");
  free_symbols(HANDLES(first, second));
  CHECK(lists(1, arguments, "first") && lists(1, outputs, "second"));
}

TEST(a_result_may_be_the_argument_of_the_next_call) {
  NDArrayHandle x = array(SHAPE(2), LIST(float, 1, 2));
  int count = 0;
  NDArrayHandle* first = NULL;
  OK(MXImperativeInvoke(op("square"), 1, &x, &count, &first, 0, NULL, NULL));
  NDArrayHandle squared = first[0];
  NDArrayHandle* second = NULL;
  OK(MXImperativeInvoke(op("square"), 1, first, &count, &second, 0, NULL, NULL));
  CHECK(holds(second[0], VALUES(1, 16)));
  free_arrays(HANDLES(x, squared, second[0]));
}

TEST(features_are_listed) {
  const struct LibFeature* features;
  size_t size;
  OK(MXLibInfoFeatures(&features, &size));
  int matches = 0;
  for (size_t i = 0; i < size; ++i) {
    matches += strcmp(features[i].name, "OPENMP") == 0 && features[i].enabled;
    matches += strcmp(features[i].name, "TVM_OP") == 0 && !features[i].enabled;
  }
  CHECK(matches == 2);
}

static float draw(void) {
  NDArrayHandle sample = invoke("_random_uniform", NULL, PARAMS("shape", "(1,)"));
  float value;
  OK(MXNDArraySyncCopyToCPU(sample, &value, 1));
  OK(MXNDArrayFree(sample));
  return value;
}

TEST(a_seed_repeats_the_draws) {
  OK(MXRandomSeed(7));
  const float first = draw();
  CHECK(draw() != first);
  OK(MXRandomSeed(7));
  CHECK(draw() == first);
  OK(MXRandomSeedContext(9, kCpu, 0));
  const float second = draw();
  OK(MXRandomSeedContext(9, kCpu, 0));
  OK(MXRandomSeedContext(8, kCpu, 1));
  CHECK(draw() == second && second != first);
  FAILS(MXRandomSeedContext(9, 4, 0), "4");
}

TEST(work_goes_on_with_one_thread_and_after_a_shutdown) {
  FAILS(MXSetNumOMPThreads(0), "thread_num is 0");
  OK(MXSetNumOMPThreads(1));
  OK(MXNotifyShutdown());
  NDArrayHandle ones = invoke("_ones", NULL, PARAMS("shape", "(1000, 1000)"));
  NDArrayHandle sum = invoke("sum", HANDLES(ones), NULL);
  CHECK(holds(sum, VALUES(1e6)));
  OK(MXSetNumOMPThreads(1 << 20));
  free_arrays(HANDLES(ones, sum));
}

static NDArrayHandle used_at_exit;

static void use_and_free(void) {
  if (!holds(used_at_exit, VALUES(5)) || MXNDArrayFree(used_at_exit) != 0) _exit(3);
  if (MXGetVersion(NULL) != -1 || strstr(MXGetLastError(), "out is null") == NULL) _exit(4);
}

/* Of a kind that oneDNN runs, whose statics are made on first use. */
static void* start_kernels(void* unused) {
  NDArrayHandle image = invoke("_ones", NULL, PARAMS("shape", "(4, 32, 48, 48)"));
  NDArrayHandle weight = invoke("_ones", NULL, PARAMS("shape", "(32, 16, 3, 3)"));
  for (int i = 0; i < 12; ++i) {
    const char* const pads[] = {"(0, 1)", "(1, 1)", "(2, 1)", "(1, 0)", "(1, 2)", "(2, 2)"};
    OK(MXNDArrayFree(invoke("Convolution", HANDLES(image, weight),
                            PARAMS("kernel", "(3, 3)", "num_filter", "32", "num_group", "2",
                                   "no_bias", "1", "pad", pads[i % COUNT(pads)]))));
    if (i == 0) OK(MXNDArrayWaitAll());
  }
  free_arrays(HANDLES(image, weight));
  return unused;
}

/* Runs the test again, alone in a process that it is to end in the middle of its work. Returns true
 * there, and here checks how that went. */
static bool is_child(const char* test) {
  if (getenv("MXNET_TEST_CHILD") != NULL) return true;
  pid_t child;
  int status;
  CHECK(setenv("MXNET_TEST_CHILD", "1", 1) == 0);
  CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, LIST(char*, "c_tests", (char*)test, NULL),
                    environ) == 0);
  CHECK(unsetenv("MXNET_TEST_CHILD") == 0);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  return false;
}

static void in_a_thread(void* (*body)(void*)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
}

TEST(exit_waits_for_kernels_and_leaves_the_api_usable) {
  if (!is_child(__func__)) return;
  CHECK(atexit(use_and_free) == 0);
  used_at_exit = array(SHAPE(1), LIST(float, 5));
  start_kernels(NULL);
  exit(0);
}

static void* start_kernels_and_exit(void* unused) {
  start_kernels(unused);
  exit(0);
}

TEST(exit_waits_when_another_thread_calls_it) {
  if (is_child(__func__)) in_a_thread(start_kernels_and_exit);
}

static pthread_barrier_t started;

static void* start_kernels_and_stay(void* unused) {
  start_kernels(unused);
  pthread_barrier_wait(&started);
  pause();
  return unused;
}

TEST(exit_waits_when_only_other_threads_have_used_the_library) {
  if (!is_child(__func__)) return;
  pthread_t thread;
  CHECK(pthread_barrier_init(&started, NULL, 2) == 0);
  CHECK(pthread_create(&thread, NULL, start_kernels_and_stay, NULL) == 0);
  pthread_barrier_wait(&started);
  exit(0);
}

TEST(the_bulk_size_is_remembered) {
  int before;
  OK(MXEngineSetBulkSize(15, &before));
  OK(MXEngineSetBulkSize(before, &before));
  CHECK(before == 15);
  FAILS(MXEngineSetBulkSize(1, NULL), "prev_bulk_size is null");
}

static void* read_shape_mode(void* mode) {
  MXIsNumpyShape(mode);
  return NULL;
}

TEST(the_shape_mode_is_a_threads_or_the_processs) {
  for (int mode = 1; mode <= 2; ++mode) {
    int here;
    int there = -1;
    OK(MXSetIsNumpyShape(mode, &here));
    CHECK(here == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, read_shape_mode, &there) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    OK(MXSetIsNumpyShape(0, &here));
    CHECK(here == mode && there == (mode == 2 ? 2 : 0));
  }
  int before;
  FAILS(MXSetIsNumpyShape(3, &before), "expected 0, 1 or 2");
}

TEST(a_gpu_that_is_not_there_is_refused) {
  int count;
  OK(MXGetGPUCount(&count));
  uint64_t bytes[2];
  int narrow[2];
  CHECK(MXGetGPUMemoryInformation64(count, bytes, bytes + 1) == -1);
  FAILS(MXGetGPUMemoryInformation(-1, narrow, narrow + 1), "-1 is not a device number");
}
