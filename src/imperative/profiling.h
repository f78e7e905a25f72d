// The profiler's controls, which every front shares. Each change takes effect after the operators
// that were called before it.
#pragma once

#include <string>

#include "engine/profiler.h"
#include "operator/params.h"

namespace mxnet::profiler {

struct Config {
  std::string filename;
  bool profile_all = false;
  bool profile_symbolic = false;
  bool profile_imperative = false;
  bool profile_memory = false;
  bool profile_api = false;
  bool continuous_dump = false;
  double dump_period = 0;
  bool aggregate_stats = false;
};

// Options that are left out go back to their defaults.
void Configure(const Attrs& options);
Config CurrentConfig();

// Also ends a pause. A run adds to this process's unfinished trace, or else starts a new one.
void SetRunning(bool is_running);
void SetPaused(bool is_paused);

// Writes the trace so far, and stops if that `finishes` it. Errors give the cause; callers add the
// file's name.
void Dump(bool finishes);
// Such a trace is for the front to dump at exit. A forked child does not have its parent's.
bool HasUnfinishedTrace();

}  // namespace mxnet::profiler
