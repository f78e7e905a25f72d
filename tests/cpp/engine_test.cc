// Scheduling: what runs where, in which order, and when a caller must wait.
#include "engine/engine.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <latch>
#include <thread>
#include <vector>

#include "base/parallel.h"

#include "base/wait.h"

namespace mxnet::engine {
namespace {

constexpr Cost kNarrow = {.work = kInlineWork};
constexpr Cost kWide = {.work = kParallelWork};

class EngineTest : public testing::Test {
 protected:
  void Start(const Limits& limits) { engine_ = MakeThreadedEngine(limits); }
  Dependency Reads() const { return {var_.get(), Access::kRead}; }
  Dependency Updates() const { return {var_.get(), Access::kUpdate}; }
  // Keeps `var_` and one worker busy until `gate_` opens.
  void Block() {
    engine_->Enqueue([this] { gate_.wait(); }, {Updates()}, kNarrow);
  }

  std::latch gate_{1};
  std::shared_ptr<Var> var_ = std::make_shared<Var>();
  std::unique_ptr<Engine> engine_ = MakeThreadedEngine({4, 1024, 1 << 20});
};

TEST_F(EngineTest, SmallReadyWorkRunsOnTheCaller) {
  std::thread::id ran_on;
  engine_->Push([&] { ran_on = std::this_thread::get_id(); }, {Updates()}, {});
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST_F(EngineTest, NarrowWorkRunsOnTheCallerOnlyWhileTheEngineIsIdle) {
  const auto runs_inline = [&](const Cost& cost) {
    Dependencies none;
    return engine_->TryInline([] {}, none, cost);
  };
  EXPECT_TRUE(runs_inline({.work = kParallelWork - 1}));
  EXPECT_FALSE(runs_inline(kWide));
  Block();
  EXPECT_TRUE(runs_inline({.work = kInlineWork - 1}));
  EXPECT_FALSE(runs_inline(kNarrow));
  gate_.count_down();
  engine_->WaitAll();
  EXPECT_TRUE(runs_inline(kNarrow));
}

// The pauses end before, while and after the lead gives up waiting and goes to sleep.
TEST_F(EngineTest, WideWorkRunsAfterAPauseOfAnyLength) {
  int runs = 0;
  for (int i = 0; i < 100; ++i) {
    engine_->Push([&] { ++runs; }, {Updates()}, kWide);
    engine_->RunAndWait([&] { EXPECT_EQ(runs, i + 1); }, {Reads()});
    std::this_thread::sleep_for(std::chrono::microseconds(10 * i));
  }
}

TEST_F(EngineTest, AnIdleLeadUsesNoProcessorTime) {
  clockid_t lead_clock = 0;
  engine_->Push([&] { pthread_getcpuclockid(pthread_self(), &lead_clock); }, {}, kWide);
  engine_->WaitAll();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  timespec used = {};
  ASSERT_EQ(clock_gettime(lead_clock, &used), 0);
  EXPECT_LT(std::chrono::nanoseconds(used.tv_nsec), std::chrono::milliseconds(50));
}

TEST_F(EngineTest, SmallWorkQueuesBehindABusyVariable) {
  Block();
  bool ran = false;
  engine_->Push([&] { ran = true; }, {Reads()}, {});
  EXPECT_FALSE(ran);
  gate_.count_down();
  engine_->WaitAll();
  EXPECT_TRUE(ran);
}

TEST_F(EngineTest, ReadsRunTogether) {
  std::latch all_started(3);  // Would never open if the reads took turns.
  for (int i = 0; i < 3; ++i) {
    engine_->Enqueue([&] { all_started.arrive_and_wait(); }, {Reads()}, kNarrow);
  }
  engine_->WaitAll();
  EXPECT_TRUE(all_started.try_wait());
}

TEST_F(EngineTest, TheHighestPriorityGoesFirst) {
  Start({1, 1024, 1 << 20});
  Block();
  std::vector<int> order;
  for (const int priority : {0, 2, -1, 1}) {
    engine_->Push([&, priority] { order.push_back(priority); }, {Reads()},
                  {.work = kInlineWork, .priority = priority});
  }
  gate_.count_down();
  engine_->WaitAll();
  EXPECT_EQ(order, (std::vector{2, 1, 0, -1}));
}

TEST_F(EngineTest, RunningOperationsStayWithinTheThreadBudget) {
  std::atomic<int> busy = 0;
  std::atomic<int> num_wide = 0;
  for (int i = 0; i < 300; ++i) {
    const auto body = [&] {
      const int threads = AvailableThreads();
      num_wide += threads == 4 ? 1 : 0;
      EXPECT_LE(busy += threads, 4);
      std::this_thread::yield();
      busy -= threads;
    };
    engine_->Push(body, {}, i % 3 == 0 ? kWide : kNarrow);
  }
  engine_->WaitAll();
  EXPECT_EQ(num_wide, 100);
}

TEST_F(EngineTest, AProducerThatRunsAheadWaits) {
  // Each allows 8 operations: one by their count, and one by their bytes.
  for (const Limits& limits : {Limits{2, 8, 1 << 20}, Limits{2, 1024, 800}}) {
    Start(limits);
    std::atomic<int> pushed = 0;
    std::atomic<int> finished = 0;
    for (int i = 0; i < 500; ++i) {
      const auto body = [&] {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        ++finished;
      };
      engine_->Enqueue(body, {Updates()}, {.work = kInlineWork, .bytes = 100});
      ASSERT_LE(++pushed - finished, 8);
    }
    engine_->WaitAll();
  }
}

TEST_F(EngineTest, AnOperationLargerThanTheBacklogStillRuns) {
  int runs = 0;
  for (int i = 0; i < 5; ++i) {
    engine_->Enqueue([&] { ++runs; }, {Updates()}, {.work = kInlineWork, .bytes = INT64_MAX});
  }
  engine_->WaitAll();
  EXPECT_EQ(runs, 5);
}

TEST_F(EngineTest, AnInterruptedWaitNeverRunsItsBody) {
  struct Interrupt {};
  Block();
  bool ran = false;
  InstallWaiter([](FunctionRef<bool()>) { throw Interrupt(); });
  EXPECT_THROW(engine_->RunAndWait([&] { ran = true; }, {Reads()}), Interrupt);
  InstallWaiter(nullptr);
  gate_.count_down();
  engine_->WaitAll();
  EXPECT_FALSE(ran);
}

TEST_F(EngineTest, EachWriteChangesTheVersion) {
  engine_->Enqueue([] {}, {Updates()}, kNarrow);
  engine_->Push([] {}, {Reads()}, kNarrow);
  engine_->Push([] {}, {Reads(), Updates()}, {});
  engine_->WaitAll();
  EXPECT_EQ(var_->version(), 2);
}

}  // namespace
}  // namespace mxnet::engine
