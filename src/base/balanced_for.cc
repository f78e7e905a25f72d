#include "base/balanced_for.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/parallel.h"

namespace mxnet {
namespace {

// A range of less work would not pay for its start, nor for bringing its data to another core.
constexpr int64_t kMinWorkPerRange = 1 << 15;

// Its own thread works from the front, and helpers from the back.
class alignas(64) Share {
 public:
  void Set(int64_t begin, int64_t end) {
    front_ = begin;
    back_ = end;
    left_ = end - begin;
  }

  // Runs half of what is left, and returns false if nothing was.
  bool RunSome(bool is_own, int64_t least, FunctionRef<void(int64_t, int64_t)> body) {
    int64_t before = left_.load();
    int64_t count = 0;
    do {
      if (before == 0) return false;
      count = before < 2 * least ? before : before / 2;
    } while (!left_.compare_exchange_weak(before, before - count));
    const int64_t begin = is_own ? front_.fetch_add(count) : back_.fetch_sub(count) - count;
    body(begin, begin + count);
    return true;
  }

 private:
  std::atomic<int64_t> left_;
  std::atomic<int64_t> front_;
  std::atomic<int64_t> back_;
};

}  // namespace

void BalancedFor(int64_t count, int64_t work_per_item, FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t threads = AvailableThreads();
  const int64_t least = 1 + (kMinWorkPerRange / std::max<int64_t>(work_per_item, 1));
  if (threads == 1 || count < 2 * least * threads) {
    ParallelFor(count, work_per_item, body);
    return;
  }
  std::vector<Share> shares(threads);
  for (int64_t i = 0; i < threads; ++i)
    shares[i].Set(count * i / threads, count * (i + 1) / threads);
  ParallelFor(threads, kMinWorkPerRange, [&](int64_t own, int64_t /*end*/) {
    for (int64_t i = 0; i < threads; ++i) {
      while (shares[(own + i) % threads].RunSome(i == 0, least, body)) {
      }
    }
  });
}

}  // namespace mxnet
