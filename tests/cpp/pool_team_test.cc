// The pool inside a team of threads. ThreadSanitizer cannot follow OpenMP, so this stands apart.
#include <gtest/gtest.h>

#include <array>
#include <atomic>

#include "base/parallel.h"
#include "storage/buffer.h"

namespace mxnet {
namespace {

constexpr int64_t kBytes = 50000;

// Calls `body` on each of two threads, the second after the first.
void TakeTurns(FunctionRef<void(int64_t)> body) {
  const ThreadLimit limit(2);
  std::atomic<int64_t> turn = 0;
  ParallelFor(2, 1 << 20, [&](int64_t begin, int64_t end) {
    for (int64_t thread = begin; thread < end; ++thread) {
      if (thread == 1) turn.wait(0);
      body(thread);
      ++turn;
      turn.notify_all();
    }
  });
}

TEST(Pool, GivesAThreadOfATeamTheBlockThatItFreed) {
  storage::ReleaseCached();
  std::array<void*, 2> blocks = {storage::Allocate(kBytes), storage::Allocate(kBytes)};
  const auto free_own = [&](int64_t thread) { storage::Free(blocks[thread], kBytes); };
  TakeTurns(free_own);
  TakeTurns([&](int64_t thread) { EXPECT_EQ(storage::Allocate(kBytes), blocks[thread]); });
  TakeTurns(free_own);

  // Outside the team, both are reused before more memory is taken.
  const storage::Buffer first(kBytes);
  const storage::Buffer second(kBytes);
  EXPECT_EQ(storage::Usage().cached, 0);
}

}  // namespace
}  // namespace mxnet
