// Streams: the queues in which a GPU works. An operation on a stream only adds its work there, so
// the engine's order becomes the order of the additions, and events carry it to other streams.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/gpu.h"
#include "base/small_vector.h"

namespace mxnet::gpu {

class Stream;

// The moment at which a stream has done all its work up to the event of that number.
struct Point {
  Stream* stream = nullptr;
  uint64_t tick = 0;
};

using Points = SmallVector<Point, 3>;

// Keeps one point for each stream: the later.
void Include(Points& points, Point point);

// What a graph needs for as long as it may be replayed.
using Keepsakes = std::vector<std::shared_ptr<const void>>;

class Stream {
 public:
  // Copies and collectives have streams of their own, to overlap with computing and each other.
  enum class Role : uint8_t { kCompute, kUpload, kDownload, kCollective };

  // The host may be this many events ahead of a stream. Then it waits.
  static constexpr size_t kMaxPendingEvents = 1024;

  static Stream& Of(int device, Role role = Role::kCompute);
  // The stream whose turn this thread has, or null.
  static Stream* Current();

  explicit Stream(int device) : device_(device) {}

  int device() const { return device_; }
  Driver::Queue queue() const { return queue_; }  // Valid from the first turn on.

  // Gives `body` a turn: it alone adds to the stream. An event follows its work, even if it throws.
  void Submit(FunctionRef<void()> body);
  bool is_taken() const { return is_taken_.load(std::memory_order_relaxed); }

  // Covers all work that has been added, and the rest of the turn if one is under way.
  Point Now() { return {this, latest_.load()}; }
  // Whether the point's event has been recorded, which it must be before anyone waits for it.
  bool IsRecorded(uint64_t tick) const { return tick <= recorded_.load(); }
  // As far as is known without asking the device.
  bool IsKnownDone(uint64_t tick) const { return tick <= done_.load(); }
  // Throws if the device has failed.
  bool IsDone(uint64_t tick);

  // The rest is for the holder of the turn.

  // Later work waits for the point. The host does not.
  void WaitFor(Point point);
  // Records an event in the middle of the turn.
  Point Mark();
  // The host waits for all work so far.
  void Finish();
  // For something that the work added so far uses, and that a cache might drop.
  void KeepUntilDone(std::shared_ptr<const void> object);

  // Makes a graph of the work that `body` adds, and runs none of it. In there, the three calls that
  // involve events throw.
  Driver::Graph Capture(FunctionRef<void()> body, Keepsakes& keepsakes);
  bool is_capturing() const { return keepsakes_ != nullptr; }

 private:
  void RecordEvent() noexcept;
  void Tidy();
  void RequireNotCapturing() const;

  const int device_;
  std::atomic<uint64_t> latest_ = 0;
  std::atomic<uint64_t> recorded_ = 0;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<bool> is_taken_ = false;

  std::mutex turn_;  // Guards the next four.
  Driver::Queue queue_ = {};
  bool is_open_ = false;
  std::deque<std::pair<uint64_t, std::shared_ptr<const void>>> kept_;
  Keepsakes* keepsakes_ = nullptr;

  std::mutex events_;                  // Guards the next three.
  std::deque<Driver::Event> pending_;  // Those of the ticks after `done_`.
  std::vector<Driver::Event> spare_;
  std::string fault_;
};

// While this lives, the thread has no current stream, so that kernels run on the host.
class HostScope {
 public:
  HostScope();
  HostScope(const HostScope&) = delete;
  HostScope& operator=(const HostScope&) = delete;
  ~HostScope();

 private:
  Stream* suspended_;
};

// The host waits for recorded points. Only the second answers Ctrl-C, and so it must not be called
// inside an engine operation.
void BlockUntil(const Points& points);
void Await(const Points& points);

// The last recorded point of every stream. Loads nothing if no GPU has been used.
Points AllSubmitted();

}  // namespace mxnet::gpu
