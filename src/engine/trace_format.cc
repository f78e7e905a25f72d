#include "engine/trace_format.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace mxnet::profiler {
namespace {

using Json = nlohmann::ordered_json;

double Microseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

Json ToJson(const Event& event, pid_t process) {
  Json json = {{"name", event.name},
               {"cat", event.category},
               {"ts", Microseconds(event.time)},
               {"pid", process},
               {"tid", event.thread}};
  switch (event.kind) {
    case Event::Kind::kSpan:
      json["ph"] = "X";
      json["dur"] = Microseconds(event.value);
      break;
    case Event::Kind::kCounter:
      json["ph"] = "C";
      json["args"][event.name] = event.value;
      break;
    case Event::Kind::kMarker:
      json["ph"] = "i";
      json["s"] = std::string(1, static_cast<char>(event.value));
      break;
  }
  return json;
}

std::string LineOf(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

std::string AsChromeTrace(const Trace& trace) {
  const pid_t process = getpid();
  const Json title = {
      {"name", "process_name"}, {"ph", "M"}, {"pid", process}, {"args", {{"name", "mxnet"}}}};
  std::string text = Text("{\"traceEvents\": [\n", LineOf(title));
  for (const Event& event : trace.events) text.append(",\n").append(LineOf(ToJson(event, process)));
  text += Text("\n], ", R"("displayTimeUnit": "ms", "otherData": {"droppedEvents": )",
               trace.dropped, "}}\n");
  return text;
}

}  // namespace mxnet::profiler
