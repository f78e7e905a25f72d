// Records what ran and when: the latest events for a trace, and totals by name. Both are bounded.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mxnet::profiler {

// What may be recorded, as bits.
constexpr unsigned kDirectCalls = 1;
constexpr unsigned kPlannedCalls = 2;
constexpr unsigned kMemory = 4;
constexpr unsigned kUserEvents = 8;
constexpr unsigned kApiCalls = 16;

// A longer trace loses its oldest events. Names past the limit are totalled together.
constexpr size_t kMaxEvents = 1 << 19;
constexpr size_t kMaxNames = 1 << 14;

namespace internal {
extern std::atomic<unsigned> recorded;
}  // namespace internal

inline unsigned Recorded() { return internal::recorded.load(std::memory_order_relaxed); }
void SetRecorded(unsigned subjects);

struct Event {
  enum class Kind : uint8_t { kSpan, kCounter, kMarker };

  Kind kind = Kind::kSpan;
  std::string category;
  std::string name;
  int64_t time = 0;   // From Now().
  int64_t value = 0;  // A span's nanoseconds, a counter's value or a marker's scope.
  int thread = 0;     // Set by Record.
};

struct Total {
  Event::Kind kind = Event::Kind::kSpan;
  std::string category;
  std::string name;
  int64_t count = 0;
  double sum = 0;
  int64_t min = 0;
  int64_t max = 0;
};

struct Trace {
  std::vector<Event> events;
  int64_t dropped = 0;
};

// In nanoseconds, on a clock that never goes back.
int64_t Now();

void Record(Event event);
// An operator that this thread began at `start` and has just finished, if its kind is recorded.
void RecordOperator(std::string_view name, int64_t start);

Trace CopyTrace();
void ClearTrace();
std::vector<Total> Totals(bool reset);

// The operators that this thread runs in the scope count as kPlannedCalls.
class InPlan {
 public:
  InPlan();
  InPlan(const InPlan&) = delete;
  InPlan& operator=(const InPlan&) = delete;
  ~InPlan();
};

}  // namespace mxnet::profiler
