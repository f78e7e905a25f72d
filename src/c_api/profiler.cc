#include <cstdlib>

#include "c_api/arguments.h"
#include "imperative/profiling.h"
#include "mxnet/c_api/runtime.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

void DumpAtExit() {
  if (profiler::HasUnfinishedTrace() && MXDumpProfile(1) != 0) Warn(MXGetLastError());
}

}  // namespace

int MXSetProfilerConfig(int num_params, const char* const* keys, const char* const* vals) {
  return Guard([&] { profiler::Configure(AttrsOf(keys, vals, num_params)); });
}

int MXSetProfilerState(int state) {
  return Guard([&] {
    RequireArgument(state == 0 || state == 1, "state is ", state, "; expected 0 or 1");
    profiler::SetRunning(state == 1);
    [[maybe_unused]] static const int kRegistered = std::atexit(DumpAtExit);
  });
}

int MXDumpProfile(int finished) {
  return Guard(
      [&] { Blame(profiler::CurrentConfig().filename, [&] { profiler::Dump(finished != 0); }); });
}
