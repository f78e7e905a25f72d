// The profiler's events in the format of chrome://tracing and Perfetto.
#pragma once

#include <string>

#include "engine/profiler.h"

namespace mxnet::profiler {

// A marker's value is the letter that this format has for its scope.
std::string AsChromeTrace(const Trace& trace);

}  // namespace mxnet::profiler
