#include "base/denormals.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/parallel.h"

namespace mxnet {
namespace {

constexpr int kThreads = 4;

bool Flushes() {
  const volatile float tiny = 1e-40F;
  return tiny * 1e20F == 0;
}

int CountFlushing() {
  int count = 0;
#pragma omp parallel reduction(+ : count)
  count += Flushes() ? 1 : 0;
  return count;
}

// On a thread of its own, so that the team starts during the test.
void WithNewTeam(void (*test)()) {
  std::thread([test] {
    const ThreadLimit limit(kThreads);
    test();
  }).join();
}

TEST(Denormals, EveryThreadFlushesAndThenStops) {
  WithNewTeam([] {
    {
      const FlushDenormalsInTeam flush;
      {
        const FlushDenormalsInTeam nested;
      }
      EXPECT_EQ(CountFlushing(), kThreads);
    }
    EXPECT_EQ(CountFlushing(), 0);
  });
}

TEST(Denormals, ThreadsStartedMeanwhileStopToo) {
  WithNewTeam([] {
    {
      const FlushDenormalsInTeam flush;
      {
        const ThreadLimit fewer(2);  // The runtime may end the others.
        EXPECT_EQ(CountFlushing(), 2);
      }
      EXPECT_EQ(CountFlushing(), kThreads);
    }
    EXPECT_EQ(CountFlushing(), 0);
  });
}

TEST(Denormals, ACallerThatFlushesGoesOnFlushing) {
  WithNewTeam([] {
    EXPECT_EQ(CountFlushing(), 0);
    const FlushDenormals callers_own;
    {
      const FlushDenormalsInTeam flush;
    }
    EXPECT_TRUE(Flushes());
  });
}

}  // namespace
}  // namespace mxnet
