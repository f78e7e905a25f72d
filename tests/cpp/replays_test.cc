// When a phase is captured and when it is not, on a device that completes work late.
#include "executor/plan/replays.h"

#include <gtest/gtest.h>

#include <array>

#include "late_driver.h"

namespace mxnet::gpu {
namespace {

class ReplaysTest : public testing::Test {
 protected:
  void TearDown() override {
    replays = {};
    Settle();
  }

  void Call(size_t place, bool waits = false) {
    compute.Submit([&] {
      replays.Run({&counts.at(place)}, [&](bool is_captured) {
        ++(is_captured ? captures : ordinary_runs);
        driver.Launch([count = &counts.at(place)] { ++*count; });
        if (waits) compute.Finish();
      });
    });
  }

  void Settle() {
    BlockUntil({compute.Now()});
    compute.Submit([] {});  // Lets go of the graphs that have run.
  }

  LateDriver& driver = LateDriver::Installed();
  Stream& compute = Stream::Of(0);
  Replays replays;
  std::array<int, 100> counts = {};
  int captures = 0;
  int ordinary_runs = 0;
};

TEST_F(ReplaysTest, EachSetOfAddressesIsRunOnceAndCapturedOnce) {
  for (size_t i = 0; i < 30; ++i) Call(i % 3);
  Settle();
  EXPECT_EQ(ordinary_runs, 3);
  EXPECT_EQ(captures, 3);
  for (size_t place = 0; place < 3; ++place) EXPECT_EQ(counts.at(place), 10);
}

TEST_F(ReplaysTest, AFailedCaptureRunsAsUsualAndEndsTheAttempts) {
  Call(0, /*waits=*/true);
  Call(0, /*waits=*/true);
  Settle();
  EXPECT_EQ(counts[0], 2);
  EXPECT_EQ(captures, 1);
  EXPECT_TRUE(replays.has_given_up());
}

TEST_F(ReplaysTest, FewGraphsAreKept) {
  for (size_t i = 0; i < 200; ++i) Call(i / 10);
  Settle();
  EXPECT_EQ(captures, 20);
  EXPECT_EQ(driver.live_graphs, 8);
}

TEST_F(ReplaysTest, GraphsThatAreNeverUsedAgainEndTheAttempts) {
  for (size_t i = 0; i < 200 && !replays.has_given_up(); ++i) Call(i / 2);
  Settle();
  EXPECT_TRUE(replays.has_given_up());
  EXPECT_EQ(driver.live_graphs, 0);
}

}  // namespace
}  // namespace mxnet::gpu
