#include "base/balanced_for.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"

namespace mxnet {
namespace {

constexpr int64_t kHeavy = 1 << 20;

TEST(BalancedFor, RunsEachItemOnce) {
  for (const int threads : {1, 2, 5}) {
    const ThreadLimit limit(threads);
    for (const int64_t count : {0, 1, 4, 11, 1000}) {
      for (const int64_t work : {int64_t{1}, int64_t{5000}, kHeavy}) {
        std::vector<std::atomic<int>> runs(count);
        BalancedFor(count, work, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) ++runs.at(i);
        });
        for (const auto& item : runs) ASSERT_EQ(item, 1) << threads << " " << count << " " << work;
      }
    }
  }
}

// With fixed shares, the first thread would wait for ever for the rest of its own.
TEST(BalancedFor, OthersTakeOverFromAThreadThatIsHeldUp) {
  const ThreadLimit limit(2);
  constexpr int64_t kCount = 100;
  std::atomic<int64_t> done = 0;
  std::atomic<bool> is_first = true;
  int64_t held = 0;
  BalancedFor(kCount, kHeavy, [&](int64_t begin, int64_t end) {
    done += end - begin;
    if (!is_first.exchange(false)) return;
    held = end - begin;
    while (done < kCount) std::this_thread::yield();
  });
  EXPECT_LE(held, kCount / 4);
}

TEST(BalancedFor, PassesOnAnError) {
  const ThreadLimit limit(2);
  EXPECT_THROW(BalancedFor(100, kHeavy, [](int64_t, int64_t end) { Require(end < 100, "last"); }),
               Error);
}

}  // namespace
}  // namespace mxnet
