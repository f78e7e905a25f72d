#include "engine/gpu_stream.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/context.h"
#include "base/error.h"
#include "base/wait.h"

namespace mxnet::gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRoles = 4;
// With fewer events than this outstanding, a turn does not ask the device how far it is.
constexpr uint64_t kUnaskedEvents = 64;
// A sleep overshoots by more than a short wait takes, so a wait begins by spinning.
constexpr std::chrono::milliseconds kSpin{2};
constexpr std::chrono::microseconds kNap{50};

thread_local Stream* current = nullptr;
std::atomic<std::deque<Stream>*> all_streams = nullptr;

// Polling, unlike a blocking call, lets an event be recycled at any time, and a wait be given up.
bool PollUntil(const Points& points, Clock::time_point start, Clock::time_point deadline) {
  const auto is_done = [](const Point& point) { return point.stream->IsDone(point.tick); };
  while (!std::ranges::all_of(points, is_done)) {
    const Clock::time_point now = Clock::now();
    if (now > deadline) return false;
    if (now - start < kSpin) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kNap);
    }
  }
  return true;
}

bool AreKnownDone(const Points& points) {
  return std::ranges::all_of(
      points, [](const Point& point) { return point.stream->IsKnownDone(point.tick); });
}

}  // namespace

void Include(Points& points, Point point) {
  const auto same = std::ranges::find(points, point.stream, &Point::stream);
  if (same == points.end()) {
    points.push_back(point);
  } else {
    same->tick = std::max(same->tick, point.tick);
  }
}

Stream& Stream::Of(int device, Role role) {
  static std::deque<Stream>* const streams = [] {
    auto* const made = new std::deque<Stream>();  // Never destroyed: arrays point into it.
    for (int i = 0; i < kRoles * NumGpus(); ++i) made->emplace_back(i / kRoles);
    return all_streams = made;
  }();
  return streams->at((device * kRoles) + static_cast<int>(role));
}

Stream* Stream::Current() { return current; }

void Stream::Submit(FunctionRef<void()> body) {
  Driver& driver = TheDriver();
  const std::scoped_lock turn(turn_);
  driver.Select(device_);
  if (!is_open_) queue_ = driver.NewQueue(device_);
  is_open_ = true;

  is_taken_ = true;  // Tidying may wait, too.
  try {
    Tidy();
  } catch (...) {
    is_taken_ = false;
    throw;
  }
  Stream* const outer = std::exchange(current, this);
  ++latest_;
  const auto end_turn = [&] {
    RecordEvent();
    is_taken_ = false;
    current = outer;
  };
  try {
    body();
  } catch (...) {
    end_turn();
    throw;
  }
  end_turn();
}

// Recycles events, lets go of what finished work kept alive, and holds back a host that runs ahead.
void Stream::Tidy() {
  const uint64_t recorded = recorded_;
  if (recorded - done_ >= kMaxPendingEvents) {
    BlockUntil({{this, recorded - (kMaxPendingEvents / 2)}});
  } else if (recorded - done_ >= kUnaskedEvents) {
    IsDone(recorded);
  }
  while (!kept_.empty() && IsKnownDone(kept_.front().first)) kept_.pop_front();
}

// A failure is kept for whoever waits, because this also runs while another error unwinds.
void Stream::RecordEvent() noexcept {
  const std::scoped_lock lock(events_);
  try {
    if (fault_.empty()) {
      if (spare_.empty()) spare_.push_back(TheDriver().NewEvent(device_));
      TheDriver().Record(queue_, spare_.back());
      pending_.push_back(spare_.back());
      spare_.pop_back();
    }
  } catch (const std::exception& error) {
    fault_ = error.what();
  }
  ++recorded_;
}

bool Stream::IsDone(uint64_t tick) {
  if (IsKnownDone(tick)) return true;
  Driver& driver = TheDriver();
  const std::scoped_lock lock(events_);
  Require(fault_.empty(), fault_);
  while (!IsKnownDone(tick) && !pending_.empty() && driver.HasHappened(pending_.front())) {
    spare_.push_back(pending_.front());
    pending_.pop_front();
    ++done_;
  }
  return IsKnownDone(tick);
}

void Stream::WaitFor(Point point) {
  Stream& other = *point.stream;
  if (&other == this || other.IsKnownDone(point.tick)) return;
  RequireNotCapturing();
  const std::scoped_lock lock(other.events_);
  Require(other.fault_.empty(), other.fault_);
  if (other.IsKnownDone(point.tick)) return;
  TheDriver().Wait(queue_, other.pending_.at(point.tick - other.done_ - 1));
}

Point Stream::Mark() {
  RequireNotCapturing();
  const uint64_t tick = latest_++;
  RecordEvent();
  return {this, tick};
}

void Stream::Finish() { BlockUntil({Mark()}); }

void Stream::KeepUntilDone(std::shared_ptr<const void> object) {
  if (is_capturing()) {
    keepsakes_->push_back(std::move(object));
  } else {
    kept_.emplace_back(latest_, std::move(object));
  }
}

Driver::Graph Stream::Capture(FunctionRef<void()> body, Keepsakes& keepsakes) {
  RequireNotCapturing();
  Driver& driver = TheDriver();
  driver.BeginCapture(queue_);
  keepsakes_ = &keepsakes;
  std::exception_ptr failure;
  try {
    body();
  } catch (...) {
    failure = std::current_exception();
  }
  keepsakes_ = nullptr;
  const Driver::Graph graph = driver.EndCapture(queue_);
  if (!failure) return graph;
  driver.Destroy(graph);
  std::rethrow_exception(failure);
}

void Stream::RequireNotCapturing() const {
  Require(!is_capturing(), "work that waits for results cannot be part of a CUDA graph");
}

HostScope::HostScope() : suspended_(std::exchange(current, nullptr)) {}
HostScope::~HostScope() { current = suspended_; }

void BlockUntil(const Points& points) {
  if (!AreKnownDone(points)) PollUntil(points, Clock::now(), Clock::time_point::max());
}

void Await(const Points& points) {
  if (AreKnownDone(points)) return;
  const Clock::time_point start = Clock::now();
  WaitInSteps([&] { return PollUntil(points, start, Clock::now() + kWaitSlice); });
}

Points AllSubmitted() {
  Points points;
  std::deque<Stream>* const streams = all_streams;
  if (streams == nullptr || IsForked()) return points;
  for (Stream& stream : *streams) {
    Point point = stream.Now();
    while (!stream.IsRecorded(point.tick)) --point.tick;
    if (!stream.IsKnownDone(point.tick)) points.push_back(point);
  }
  return points;
}

}  // namespace mxnet::gpu
