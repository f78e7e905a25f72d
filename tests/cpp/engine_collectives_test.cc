// Collectives keep their order, hold no worker, and are never dropped.
#include <gtest/gtest.h>

#include <future>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "engine/engine.h"

namespace mxnet::engine {
namespace {

constexpr Cost kQueued = {.work = kParallelWork};

std::unique_ptr<Engine> OneThreadEngine() { return MakeThreadedEngine({1, 64, 1 << 20}); }

TEST(Collectives, RunInTheOrderPushedWhicheverIsReadyFirst) {
  const auto engine = OneThreadEngine();
  const auto late = std::make_shared<Var>();
  std::promise<void> all_pushed;
  engine->Push([&] { all_pushed.get_future().wait(); }, {{late.get(), Access::kOverwrite}},
               kQueued);
  std::vector<int> order;
  engine->PushCollective([&](auto*) { order.push_back(0); }, {{late.get(), Access::kRead}}, {});
  for (int i = 1; i < 20; ++i)
    engine->PushCollective([&, i](auto*) { order.push_back(i); }, {}, {});
  all_pushed.set_value();
  engine->WaitAll();
  std::vector<int> expected(20);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
}

TEST(Collectives, LeaveEveryThreadToOtherWork) {
  const auto engine = OneThreadEngine();
  std::promise<int> computed;
  int received = 0;
  engine->PushCollective([&](auto*) { received = computed.get_future().get(); }, {}, {});
  engine->Push([&] { computed.set_value(7); }, {}, kQueued);
  engine->WaitAll();
  EXPECT_EQ(received, 7);
}

TEST(Collectives, AreToldOfAFailedArrayAndPassItToTheirResultsAlone) {
  for (const auto& engine : {OneThreadEngine(), MakeNaiveEngine(1)}) {
    const auto source = std::make_shared<Var>();
    const auto target = std::make_shared<Var>();
    std::vector<std::string> told;
    const auto listen = [&](const std::string* obstacle) {
      told.push_back(obstacle != nullptr ? *obstacle : "nothing");
    };
    engine->Push([] { Fail("it broke"); }, {{source.get(), Access::kOverwrite}}, kQueued);
    engine->PushCollective(listen,
                           {{source.get(), Access::kRead}, {target.get(), Access::kOverwrite}}, {});
    engine->PushCollective(listen, {}, {});
    EXPECT_THROW(engine->RunAndWait([] {}, {{target.get(), Access::kRead}}), Error);
    engine->WaitAll();
    EXPECT_EQ(told, (std::vector<std::string>{"it broke", "nothing"}));
  }
}

TEST(Collectives, AreFinishedAtShutdownWithAllThatTheyNeed) {
  const auto engine = OneThreadEngine();
  const auto var = std::make_shared<Var>();
  int value = 0;
  int sent = 0;
  for (int i = 0; i < 30; ++i)
    engine->Push([&] { ++value; }, {{var.get(), Access::kUpdate}}, kQueued);
  engine->PushCollective([&](auto*) { sent = value; }, {{var.get(), Access::kRead}}, {});
  engine->Shutdown();
  EXPECT_EQ(sent, 30);
}

}  // namespace
}  // namespace mxnet::engine
