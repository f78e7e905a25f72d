// What `mxnet.profiler` controls and records with, and reads back.
#include "engine/profiler.h"

#include <nanobind/stl/string.h>

#include "bindings.h"
#include "borrowed_bytes.h"
#include "file_errors.h"
#include "imperative/profiling.h"

namespace mxnet::python {
namespace {

// A name may hold what UTF-8 cannot, as that of a file does if it had other bytes.
std::string Encoded(const nb::str& name) {
  return FromBytes(nb::bytes(name.attr("encode")("utf-8", "backslashreplace")));
}

}  // namespace

void BindProfiler(nb::module_& module) {
  using profiler::Event;
  nb::module_ scope = module.def_submodule("profiler");
  nb::enum_<Event::Kind>(scope, "Kind")
      .value("SPAN", Event::Kind::kSpan)
      .value("COUNTER", Event::Kind::kCounter)
      .value("MARKER", Event::Kind::kMarker);
  scope.attr("MAX_EVENTS") = profiler::kMaxEvents;
  scope.attr("MAX_NAMES") = profiler::kMaxNames;

  scope.def("configure", [](const nb::dict& options) {
    Attrs attrs;
    for (const auto [key, text] : options) {
      attrs.emplace_back(nb::cast<std::string>(key), FromBytes(nb::cast<nb::bytes>(text)));
    }
    profiler::Configure(attrs);
  });
  scope.def("reports_totals", [] { return profiler::CurrentConfig().aggregate_stats; });
  scope.def("set_running", profiler::SetRunning);
  scope.def("set_paused", profiler::SetPaused);
  scope.def("dump", [](bool finishes) {
    OnFile(NormalPath(profiler::CurrentConfig().filename), [&] { profiler::Dump(finishes); });
  });
  scope.def("has_unfinished_trace", profiler::HasUnfinishedTrace);

  scope.def("now", profiler::Now);
  scope.def("record", [](Event::Kind kind, const nb::str& category, const nb::str& name,
                         int64_t time, int64_t value) {
    if ((profiler::Recorded() & profiler::kUserEvents) == 0) return;
    profiler::Record({kind, Encoded(category), Encoded(name), time, value});
  });
  scope.def("trace", [] {
    const profiler::Trace trace = profiler::CopyTrace();
    nb::list events;
    for (const auto& [kind, category, name, time, value, thread] : trace.events) {
      events.append(nb::make_tuple(kind, category, name, time, value, thread));
    }
    return nb::make_tuple(events, trace.dropped);
  });
  scope.def("clear_trace", profiler::ClearTrace);
  scope.def("totals", [](bool reset) {
    nb::list totals;
    for (const auto& [kind, category, name, count, sum, min, max] : profiler::Totals(reset)) {
      totals.append(nb::make_tuple(kind, category, name, count, sum, min, max));
    }
    return totals;
  });
}

}  // namespace mxnet::python
