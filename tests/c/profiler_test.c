#include <unistd.h>

#include "files.h"
#include "objects.h"

static int configure(const char** options) {
  const struct Params split = split_params(options);
  return MXSetProfilerConfig(split.count, split.keys, split.values);
}

static void run_operator(const char* name) {
  NDArrayHandle input = array(SHAPE(1), LIST(float, 1));
  free_arrays(HANDLES(input, invoke(name, HANDLES(input), NULL)));
}

static bool mentions(const char* path, const char* words) {
  return strstr(contents_of(path, NULL), words) != NULL;
}

TEST(profiler_records_only_while_it_runs) {
  const char* path = scratch_path("trace.json");
  OK(configure(PARAMS("filename", path, "profile_process", "worker")));
  run_operator("sin");
  OK(MXSetProfilerState(1));
  run_operator("exp");
  OK(MXSetProfilerState(0));
  run_operator("cos");
  OK(MXDumpProfile(0));
  CHECK(mentions(path, "{\"name\":\"exp\",\"cat\":\"operator\""));
  CHECK(mentions(path, "{\"name\":\"MXImperativeInvoke\",\"cat\":\"MXNET_C_API\""));
  CHECK(!mentions(path, "\"sin\"") && !mentions(path, "\"cos\""));

  OK(MXSetProfilerState(1));
  run_operator("tan");
  OK(MXDumpProfile(1));
  CHECK(mentions(path, "\"exp\"") && mentions(path, "\"tan\""));
  run_operator("abs");
  OK(MXDumpProfile(1));
  CHECK(!mentions(path, "\"abs\""));
}

TEST(profiler_options_choose_what_a_new_trace_has) {
  const char* path = scratch_path("chosen.json");
  const char* quiet[] = {"profile_api", "profile_imperative"};
  for (int i = 0; i < 2; ++i) {
    OK(configure(PARAMS("filename", path, quiet[i], "0")));
    OK(MXSetProfilerState(1));
    run_operator("exp");
    OK(MXDumpProfile(1));
    CHECK(mentions(path, "\"exp\"") == (i == 0) && mentions(path, "MXNET_C_API") == (i == 1));
  }
}

TEST(profiler_writes_by_itself_if_asked) {
  const char* path = scratch_path("continuous.json");
  OK(configure(PARAMS("filename", path, "continuous_dump", "true", "dump_period", "0.001")));
  OK(MXSetProfilerState(1));
  for (int tries = 0; tries < 60000 && access(path, R_OK) != 0; ++tries) usleep(1000);
  CHECK(mentions(path, "traceEvents"));
  OK(MXDumpProfile(1));
  OK(configure(NULL));
}

TEST(profiler_refuses_bad_arguments) {
  OK(configure(PARAMS("filename", scratch_path("no/folder.json"))));
  FAILS(configure(PARAMS("file_name", "x")), "no option 'file_name'");
  FAILS(configure(PARAMS("profile_all", "perhaps")), "profile_all is 'perhaps'");
  FAILS(configure(PARAMS("dump_period", "0")), "dump_period is 0");
  FAILS(configure(PARAMS("profile_process", "server")), "the only process is 'worker'");
  FAILS(MXSetProfilerConfig(1, NULL, PARAMS("x")), "keys is null");
  FAILS(MXSetProfilerConfig(1, PARAMS("filename"), NULL), "vals is null");
  FAILS(MXSetProfilerConfig(-1, NULL, NULL), "is -1");
  FAILS(MXSetProfilerState(2), "state is 2");
  FAILS(MXDumpProfile(1), "no/folder.json: cannot write");
  OK(configure(NULL));
}
