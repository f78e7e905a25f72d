#include <pthread.h>
#include <stdio.h>

#include "objects.h"

static KVStoreHandle store(void) {
  KVStoreHandle handle;
  OK(MXKVStoreCreate("local", &handle));
  return handle;
}

static NDArrayHandle pair(float first, float second) {
  return array(SHAPE(2), LIST(float, first, second));
}

/* A row_sparse column of three. */
static NDArrayHandle column(float first, float second, float third) {
  NDArrayHandle dense = array(SHAPE(3, 1), LIST(float, first, second, third));
  NDArrayHandle sparse = invoke("cast_storage", HANDLES(dense), PARAMS("stype", "row_sparse"));
  OK(MXNDArrayFree(dense));
  return sparse;
}

static bool column_holds(NDArrayHandle sparse, float first, float second, float third) {
  NDArrayHandle dense = invoke("cast_storage", HANDLES(sparse), PARAMS("stype", "default"));
  const bool result = holds(dense, VALUES(first, second, third));
  OK(MXNDArrayFree(dense));
  return result;
}

static bool value_is(KVStoreHandle handle, int key, float first, float second) {
  NDArrayHandle out = pair(-1, -1);
  OK(MXKVStorePull(handle, 1, &key, &out, 0));
  const bool result = holds(out, VALUES(first, second));
  OK(MXNDArrayFree(out));
  return result;
}

enum { kLogSize = 64 };

/* Subtracts the sum, and adds the key to a log. */
static void descend_named(const char* key, NDArrayHandle sum, NDArrayHandle value, void* log) {
  snprintf((char*)log + strlen(log), kLogSize - strlen(log), "%s;", key);
  int count = 1;
  NDArrayHandle* outputs = &value;
  OK(MXImperativeInvoke(op("elemwise_sub"), 2, HANDLES(value, sum), &count, &outputs, 0, NULL,
                        NULL));
  free_arrays(HANDLES(sum, value));
}

static void descend(int key, NDArrayHandle sum, NDArrayHandle value, void* log) {
  char name[16];
  snprintf(name, sizeof name, "#%d", key);
  descend_named(name, sum, value, log);
}

TEST(kvstore_has_the_type_that_it_was_made_with) {
  const char* const names[][2] = {
      {"local", "local"}, {"Device", "device"}, {"local_allreduce_cpu", "local_allreduce_cpu"}};
  for (size_t i = 0; i < COUNT(names); ++i) {
    KVStoreHandle handle;
    const char* type;
    OK(MXKVStoreCreate(names[i][0], &handle));
    OK(MXKVStoreGetType(handle, &type));
    CHECK(strcmp(type, names[i][1]) == 0);
    OK(MXKVStoreFree(handle));
  }
  KVStoreHandle none = NULL;
  FAILS(MXKVStoreCreate("horovod", &none), "'horovod' is not available");
  FAILS(MXKVStoreCreate("locla", &none), "the names are local, device, nccl");
  CHECK(none == NULL);
  OK(MXKVStoreFree(NULL));
}

TEST(kvstore_sums_the_arrays_of_each_key) {
  KVStoreHandle kv = store();
  NDArrayHandle a = pair(1, 2), b = pair(10, 20), c = pair(100, 200);
  OK(MXKVStoreInit(kv, 2, LIST(int, 7, -3), HANDLES(a, b)));
  CHECK(value_is(kv, 7, 1, 2) && value_is(kv, -3, 10, 20));
  OK(MXKVStorePush(kv, 3, LIST(int, 7, -3, 7), HANDLES(b, a, c), 0));
  OK(MXNDArraySyncCopyFromCPU(a, LIST(float, 0, 0), 2)); /* The store has a copy. */
  OK(MXKVStorePull(kv, 3, LIST(int, 7, -3, 7), HANDLES(a, b, c), 0));
  CHECK(holds(a, VALUES(110, 220)) && holds(b, VALUES(1, 2)) && holds(c, VALUES(110, 220)));
  OK(MXKVStorePush(kv, 0, NULL, NULL, 0));
  free_arrays(HANDLES(a, b, c));
  OK(MXKVStoreFree(kv));
}

TEST(kvstore_updater_gets_each_sum) {
  KVStoreHandle kv = store();
  NDArrayHandle a = pair(1, 2), b = pair(10, 20);
  char log[kLogSize] = "";
  OK(MXKVStoreInit(kv, 2, LIST(int, 4, 9), HANDLES(b, b)));
  OK(MXKVStoreSetUpdater(kv, descend, log));
  OK(MXKVStorePush(kv, 3, LIST(int, 9, 4, 9), HANDLES(a, a, a), 0));
  CHECK(value_is(kv, 4, 9, 18) && value_is(kv, 9, 8, 16));
  OK(MXKVStoreSetUpdaterEx(kv, descend, descend_named, log));
  OK(MXKVStorePush(kv, 1, LIST(int, 4), &a, 0));
  OK(MXKVStoreSetUpdaterEx(kv, NULL, descend_named, log));
  FAILS(MXKVStorePush(kv, 1, LIST(int, 4), &a, 0), "key 4 is an integer");
  CHECK(strcmp(log, "#9;#4;#4;") == 0 && value_is(kv, 4, 8, 16));
  free_arrays(HANDLES(a, b));
  OK(MXKVStoreFree(kv));
}

TEST(kvstore_updater_gets_a_string_key_or_its_position) {
  KVStoreHandle kv = store();
  NDArrayHandle a = pair(1, 2), b = pair(10, 20);
  char log[kLogSize] = "";
  OK(MXKVStoreInitEx(kv, 2, PARAMS("z", "b"), HANDLES(b, b)));
  OK(MXKVStoreInitEx(kv, 1, PARAMS("m"), &b));
  OK(MXKVStoreSetUpdater(kv, descend, log));
  OK(MXKVStorePushEx(kv, 3, PARAMS("b", "m", "z"), HANDLES(a, a, a), 0));
  OK(MXKVStoreSetUpdaterEx(kv, descend, descend_named, log));
  OK(MXKVStorePushEx(kv, 1, PARAMS("m"), &a, 0));
  CHECK(strcmp(log, "#1;#2;#0;m;") == 0);
  OK(MXKVStorePullEx(kv, 2, PARAMS("m", "z"), HANDLES(a, b), 0));
  CHECK(holds(a, VALUES(8, 16)) && holds(b, VALUES(9, 18)));
  free_arrays(HANDLES(a, b));
  OK(MXKVStoreFree(kv));
}

static void retire(int key, NDArrayHandle sum, NDArrayHandle value, void* kv) {
  static char log[kLogSize];
  OK(MXKVStoreSetUpdater(kv, descend, log));
  OK(MXKVStoreInit(kv, 1, LIST(int, key + 10), &sum));
  free_arrays(HANDLES(sum, value));
}

TEST(kvstore_updater_may_call_the_store) {
  KVStoreHandle kv = store();
  NDArrayHandle a = pair(1, 2), b = pair(3, 4);
  OK(MXKVStoreInit(kv, 2, LIST(int, 0, 1), HANDLES(a, a)));
  OK(MXKVStoreSetUpdater(kv, retire, kv));
  OK(MXKVStorePush(kv, 2, LIST(int, 0, 1), HANDLES(a, b), 0));
  OK(MXKVStorePush(kv, 1, LIST(int, 11), &a, 0));
  CHECK(value_is(kv, 10, 1, 2) && value_is(kv, 11, 2, 2));
  free_arrays(HANDLES(a, b));
  OK(MXKVStoreFree(kv));
}

static void free_store(int key, NDArrayHandle sum, NDArrayHandle value, void* kv) {
  if (key == 0) OK(MXKVStoreFree(kv));
  free_arrays(HANDLES(sum, value));
}

TEST(kvstore_updater_may_free_the_store) {
  KVStoreHandle kv = store();
  NDArrayHandle a = pair(1, 2);
  OK(MXKVStoreInit(kv, 2, LIST(int, 0, 1), HANDLES(a, a)));
  OK(MXKVStoreSetUpdater(kv, free_store, kv));
  OK(MXKVStorePush(kv, 2, LIST(int, 0, 1), HANDLES(a, a), 0));
  OK(MXNDArrayFree(a));
}

TEST(kvstore_pulls_into_sparse_arrays_only_when_asked) {
  KVStoreHandle kv = store(), named = store();
  NDArrayHandle table = column(1, 2, 3), other = column(0, 5, 0), out = column(9, 0, 0);
  OK(MXKVStoreInit(kv, 1, LIST(int, 0), &table));
  OK(MXKVStoreInitEx(named, 1, PARAMS("w"), &other));
  OK(MXKVStorePull(kv, 1, LIST(int, 0), &out, 0));
  OK(MXKVStorePullEx(named, 1, PARAMS("w"), &out, 0));
  OK(MXKVStorePullWithSparse(kv, 1, LIST(int, 0), &out, 0, true));
  OK(MXKVStorePullWithSparseEx(named, 1, PARAMS("w"), &out, 0, true));
  CHECK(column_holds(out, 9, 0, 0));
  OK(MXKVStorePullWithSparse(kv, 1, LIST(int, 0), &out, 0, false));
  CHECK(column_holds(out, 1, 2, 3));
  OK(MXKVStorePullWithSparseEx(named, 1, PARAMS("w"), &out, 0, false));
  CHECK(column_holds(out, 0, 5, 0));
  free_arrays(HANDLES(table, other, out));
  OK(MXKVStoreFree(kv));
  OK(MXKVStoreFree(named));
}

TEST(kvstore_pulls_rows) {
  KVStoreHandle kv = store(), named = store();
  NDArrayHandle table = column(1, 2, 3), a = column(9, 9, 9), b = column(9, 9, 9);
  NDArrayHandle ends = typed_array(kInt64, SHAPE(3), LIST(int64_t, 2, 0, 2));
  NDArrayHandle middle = pair(1, 1), beyond = pair(0, 3),
                dense = array(SHAPE(3, 1), LIST(float, 0, 0, 0));
  OK(MXKVStoreInit(kv, 1, LIST(int, 0), &table));
  OK(MXKVStoreInitEx(named, 1, PARAMS("w"), &table));
  OK(MXKVStorePullRowSparse(kv, 2, LIST(int, 0, 0), HANDLES(a, b), HANDLES(ends, middle), 0));
  FAILS(MXKVStorePullRowSparse(kv, 2, LIST(int, 0, 0), HANDLES(a, b), HANDLES(middle, beyond), 0),
        "row_ids holds 3.0; expected at least 0 and less than 3");
  FAILS(MXKVStorePullRowSparse(kv, 1, LIST(int, 0), &dense, &ends, 0), "needs row_sparse");
  FAILS(MXKVStorePullRowSparse(kv, 1, LIST(int, 0), &middle, &ends, 0), "has shape (3, 1)");
  FAILS(MXKVStorePullRowSparse(kv, 1, LIST(int, 0), &a, NULL, 0), "row_ids is null");
  CHECK(column_holds(a, 1, 0, 3) && column_holds(b, 0, 2, 0));
  OK(MXKVStorePullRowSparseEx(named, 1, PARAMS("w"), &a, &middle, 0));
  CHECK(column_holds(a, 0, 2, 0));
  free_arrays(HANDLES(table, a, b, ends, middle, beyond, dense));
  OK(MXKVStoreFree(kv));
  OK(MXKVStoreFree(named));
}

TEST(kvstore_is_unchanged_by_a_refused_call) {
  KVStoreHandle kv = store();
  NDArrayHandle a = pair(1, 2), b = pair(5, 5), one = array(SHAPE(1), LIST(float, 0));
  NDArrayHandle whole = typed_array(kInt32, SHAPE(2), LIST(int32_t, 1, 1));
  OK(MXKVStoreInit(kv, 2, LIST(int, 0, 2), HANDLES(a, a)));
  FAILS(MXKVStoreInit(kv, 2, LIST(int, 1, 0), HANDLES(b, b)), "0 is initialized more than once");
  FAILS(MXKVStoreInit(kv, 2, LIST(int, 1, 1), HANDLES(b, b)), "1 is initialized more than once");
  FAILS(MXKVStoreInitEx(kv, 1, PARAMS("w"), &b), "all integers or all strings, got 0, 'w'");
  FAILS(MXKVStorePush(kv, 2, LIST(int, 0, 1), HANDLES(b, b), 0), "1 has not been initialized");
  FAILS(MXKVStorePushEx(kv, 1, PARAMS("0"), &b, 0), "'0' has not been initialized");
  FAILS(MXKVStorePush(kv, 2, LIST(int, 0, 2), HANDLES(b, one), 0), "key 2 has shape (2,)");
  FAILS(MXKVStorePush(kv, 3, LIST(int, 0, 2, 2), HANDLES(b, b, whole), 0), "int32");
  FAILS(MXKVStorePull(kv, 2, LIST(int, 0, 2), HANDLES(b, one), 0), "got an array of (1,)");
  CHECK(value_is(kv, 0, 1, 2) && holds(b, VALUES(5, 5)));
  free_arrays(HANDLES(a, b, one, whole));
  OK(MXKVStoreFree(kv));
}

struct Worker {
  KVStoreHandle kv;
  NDArrayHandle value;
  int first_key;
  int status;
};

enum { kKeysEach = 200 };

static void* fill(void* argument) {
  struct Worker* worker = argument;
  for (int key = worker->first_key; key < worker->first_key + kKeysEach; ++key) {
    worker->status |= MXKVStoreInit(worker->kv, 1, &key, &worker->value);
    worker->status |=
        MXKVStorePush(worker->kv, 2, LIST(int, key, key), HANDLES(worker->value, worker->value), 0);
  }
  return NULL;
}

TEST(kvstore_serves_several_threads) {
  KVStoreHandle kv = store();
  struct Worker workers[] = {{kv, pair(1, 2), 0, 0}, {kv, pair(1, 2), kKeysEach, 0}};
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fill, &workers[0]) == 0);
  fill(&workers[1]);
  CHECK(pthread_join(thread, NULL) == 0 && workers[0].status == 0 && workers[1].status == 0);
  for (int key = 0; key < 2 * kKeysEach; ++key) CHECK(value_is(kv, key, 2, 4));
  free_arrays(HANDLES(workers[0].value, workers[1].value));
  OK(MXKVStoreFree(kv));
}

static void control(int head, const char* body, void* state) {
  (void)head, (void)state;
  fail_test(__FILE__, __LINE__, "a command arrived", body);
}

TEST(kvstore_is_one_worker_alone) {
  KVStoreHandle kv = store();
  int rank = -1, size = -1, worker = -1, server = -1, scheduler = -1, dead = -1;
  OK(MXKVStoreGetRank(kv, &rank));
  OK(MXKVStoreGetGroupSize(kv, &size));
  OK(MXKVStoreIsWorkerNode(&worker));
  OK(MXKVStoreIsServerNode(&server));
  OK(MXKVStoreIsSchedulerNode(&scheduler));
  OK(MXKVStoreGetNumDeadNode(kv, 7, &dead, 60));
  CHECK(rank == 0 && size == 1 && worker == 1 && server == 0 && scheduler == 0 && dead == 0);
  OK(MXKVStoreBarrier(kv));
  OK(MXKVStoreSetBarrierBeforeExit(kv, 1));
  OK(MXKVStoreSendCommmandToServers(kv, 0, "stop"));
  OK(MXInitPSEnv(0, NULL, NULL));
  FAILS(MXInitPSEnv(1, PARAMS("DMLC_ROLE"), PARAMS("server")), "cannot set DMLC_ROLE");
  FAILS(MXKVStoreRunServer(kv, control, NULL), "cannot run a server");
  FAILS(MXKVStoreSetGradientCompression(kv, 1, PARAMS("type"), PARAMS("2bit")), "compression");
  OK(MXKVStoreFree(kv));
}

TEST(kvstore_distributed_is_a_job_of_one_and_compresses) {
  KVStoreHandle kv;
  const int key = 0;
  NDArrayHandle gradient = pair(3, 1.5F);
  OK(MXInitPSEnv(2, PARAMS("DMLC_ROLE", "DMLC_NUM_WORKER"), PARAMS("worker", "1")));
  FAILS(MXInitPSEnv(1, PARAMS("DMLC_NUM_WORKER"), PARAMS("2")), "but the job has 1");
  OK(MXKVStoreCreate("dist_sync", &kv));
  OK(MXKVStoreSetGradientCompression(kv, 2, PARAMS("type", "threshold"), PARAMS("2bit", "2")));
  OK(MXKVStoreInit(kv, 1, &key, &gradient));
  OK(MXKVStorePush(kv, 1, &key, &gradient, 0));
  CHECK(value_is(kv, key, 2, 0));
  OK(MXKVStorePush(kv, 1, &key, &gradient, 0));
  CHECK(value_is(kv, key, 2, 2));
  FAILS(MXKVStoreSendCommmandToServers(kv, 0, "stop"), "no servers");
  OK(MXNDArrayFree(gradient));
  OK(MXKVStoreFree(kv));
}

/* The checks that every function of keys and arrays shares. */
#define REFUSES_NULL(function, keys, ...)                                     \
  FAILS(function(NULL, 1, keys, &a __VA_ARGS__), "handle is null");           \
  FAILS(function(kv, 1, NULL, &a __VA_ARGS__), "keys is null");               \
  FAILS(function(kv, 1, keys, NULL __VA_ARGS__), "vals is null");             \
  FAILS(function(kv, 1, keys, HANDLES(NULL) __VA_ARGS__), "vals[0] is null"); \
  FAILS(function(kv, 1, keys, &none __VA_ARGS__), "without values")

TEST(kvstore_refuses_null_arguments) {
  KVStoreHandle kv = store(), made;
  NDArrayHandle a = pair(1, 2), none;
  OK(MXNDArrayCreateNone(&none));
  const int numbers[] = {0};
  const char* names[] = {"w"};
  REFUSES_NULL(MXKVStoreInit, numbers, );
  REFUSES_NULL(MXKVStoreInitEx, names, );
  REFUSES_NULL(MXKVStorePush, numbers, , 0);
  REFUSES_NULL(MXKVStorePushEx, names, , 0);
  REFUSES_NULL(MXKVStorePull, numbers, , 0);
  REFUSES_NULL(MXKVStorePullEx, names, , 0);
  REFUSES_NULL(MXKVStorePullWithSparse, numbers, , 0, true);
  REFUSES_NULL(MXKVStorePullWithSparseEx, names, , 0, true);
  REFUSES_NULL(MXKVStorePullRowSparse, numbers, , &a, 0);
  REFUSES_NULL(MXKVStorePullRowSparseEx, names, , &a, 0);
  FAILS(MXKVStoreInitEx(kv, 1, PARAMS(NULL), &a), "keys[0] is null");

  int number;
  const char* text;
  FAILS(MXKVStoreCreate(NULL, &made), "type is null");
  FAILS(MXKVStoreCreate("local", NULL), "out is null");
  FAILS(MXKVStoreGetType(NULL, &text), "handle is null");
  FAILS(MXKVStoreGetType(kv, NULL), "type is null");
  FAILS(MXKVStoreSetUpdater(NULL, descend, NULL), "handle is null");
  FAILS(MXKVStoreSetUpdater(kv, NULL, NULL), "updater is null");
  FAILS(MXKVStoreSetUpdaterEx(NULL, descend, NULL, NULL), "handle is null");
  FAILS(MXKVStoreSetUpdaterEx(kv, NULL, NULL, NULL), "updater is null");
  FAILS(MXKVStoreSetGradientCompression(NULL, 0, NULL, NULL), "handle is null");
  FAILS(MXKVStoreSetGradientCompression(kv, 1, names, NULL), "vals is null");
  FAILS(MXInitPSEnv(1, NULL, names), "keys is null");
  FAILS(MXKVStoreGetRank(NULL, &number), "handle is null");
  FAILS(MXKVStoreGetRank(kv, NULL), "ret is null");
  FAILS(MXKVStoreGetGroupSize(NULL, &number), "handle is null");
  FAILS(MXKVStoreGetGroupSize(kv, NULL), "ret is null");
  FAILS(MXKVStoreIsWorkerNode(NULL), "ret is null");
  FAILS(MXKVStoreIsServerNode(NULL), "ret is null");
  FAILS(MXKVStoreIsSchedulerNode(NULL), "ret is null");
  FAILS(MXKVStoreBarrier(NULL), "handle is null");
  FAILS(MXKVStoreSetBarrierBeforeExit(NULL, 1), "handle is null");
  FAILS(MXKVStoreRunServer(NULL, control, NULL), "handle is null");
  FAILS(MXKVStoreRunServer(kv, NULL, NULL), "controller is null");
  FAILS(MXKVStoreSendCommmandToServers(NULL, 0, ""), "handle is null");
  FAILS(MXKVStoreSendCommmandToServers(kv, 0, NULL), "cmd_body is null");
  FAILS(MXKVStoreGetNumDeadNode(NULL, 0, &number, 1), "handle is null");
  FAILS(MXKVStoreGetNumDeadNode(kv, 0, NULL, 1), "number is null");
  free_arrays(HANDLES(a, none));
  OK(MXKVStoreFree(kv));
}
