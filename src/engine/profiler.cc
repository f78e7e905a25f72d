#include "engine/profiler.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <tuple>

namespace mxnet::profiler {

std::atomic<unsigned> internal::recorded = 0;

namespace {

struct Log {
  std::mutex mutex;
  std::deque<Event> events;
  int64_t dropped = 0;
  std::map<std::tuple<Event::Kind, std::string, std::string>, Total, std::less<>> totals;
};

Log& TheLog() {
  static Log* const log = new Log();  // Never destroyed: workers may outlive static destructors.
  return *log;
}

thread_local int plan_depth = 0;

int ThreadNumber() {
  static std::atomic<int> count = 0;
  thread_local const int number = count++;
  return number;
}

Total& TotalFor(Log& log, const Event& event) {
  const auto found = log.totals.find(std::tie(event.kind, event.category, event.name));
  if (found != log.totals.end()) return found->second;
  const bool has_room = log.totals.size() < kMaxNames;
  const Total total = {.kind = event.kind,
                       .category = has_room ? event.category : "(others)",
                       .name = has_room ? event.name : "(others)",
                       .min = event.value,
                       .max = event.value};
  return log.totals.try_emplace({total.kind, total.category, total.name}, total).first->second;
}

}  // namespace

void SetRecorded(unsigned subjects) { internal::recorded = subjects; }

int64_t Now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::nanoseconds(time).count();
}

void Record(Event event) {
  event.thread = ThreadNumber();
  Log& log = TheLog();
  const std::scoped_lock lock(log.mutex);
  if (event.kind != Event::Kind::kMarker) {
    Total& total = TotalFor(log, event);
    ++total.count;
    total.sum += static_cast<double>(event.value);
    total.min = std::min(total.min, event.value);
    total.max = std::max(total.max, event.value);
  }
  if (log.events.size() == kMaxEvents) {
    log.events.pop_front();
    ++log.dropped;
  }
  log.events.push_back(std::move(event));
}

void RecordOperator(std::string_view name, int64_t start) {
  const int64_t duration = Now() - start;
  if ((Recorded() & (plan_depth > 0 ? kPlannedCalls : kDirectCalls)) == 0) return;
  Record({.category = "operator", .name = std::string(name), .time = start, .value = duration});
}

Trace CopyTrace() {
  Log& log = TheLog();
  const std::scoped_lock lock(log.mutex);
  return {{log.events.begin(), log.events.end()}, log.dropped};
}

void ClearTrace() {
  Log& log = TheLog();
  const std::scoped_lock lock(log.mutex);
  log.events.clear();
  log.dropped = 0;
}

std::vector<Total> Totals(bool reset) {
  Log& log = TheLog();
  const std::scoped_lock lock(log.mutex);
  std::vector<Total> totals;
  totals.reserve(log.totals.size());
  for (const auto& item : log.totals) totals.push_back(item.second);
  if (reset) log.totals.clear();
  return totals;
}

InPlan::InPlan() { ++plan_depth; }
InPlan::~InPlan() { --plan_depth; }

}  // namespace mxnet::profiler
