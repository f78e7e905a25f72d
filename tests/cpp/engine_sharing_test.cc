// Memory that outside code shares: a push that such code could notice returns when it is done.
#include <gtest/gtest.h>

#include <latch>
#include <thread>
#include <vector>

#include "engine/engine.h"
#include "engine/sharing.h"

namespace mxnet::engine {
namespace {

constexpr Cost kWide = {.work = kParallelWork};  // Never run on the caller.

// The values are plain integers, so that the thread sanitizer sees any use that is out of order.
TEST(SharingTest, OutsideCodeAndOperationsTakeTurnsOnManyThreads) {
  const auto engine = MakeThreadedEngine({4, 1024, 1 << 20});
  const auto take_turns = [&] {
    const auto var = std::make_shared<Var>();
    int value = 0;
    for (int i = 0; i < 50; ++i) {
      const Sharing sharing(*var, OutsideUse::kWrites);
      int seen = -1;
      value = i;
      engine->Push([&] { seen = value; }, {{var.get(), Access::kRead}}, kWide);
      EXPECT_EQ(seen, i);
      engine->Push([&] { ++value; }, {{var.get(), Access::kUpdate}}, kWide);
      EXPECT_EQ(value, i + 1);
      engine->PushCollective([&](const auto* /*failure*/) { ++value; },
                             {{var.get(), Access::kUpdate}}, {});
      EXPECT_EQ(value, i + 2);
    }
  };
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) thread = std::jthread(take_turns);
}

// A push that waited would never return, since its operation waits for the gate.
TEST(SharingTest, WhatOutsideCodeCannotNoticeStaysInTheBackground) {
  const auto engine = MakeThreadedEngine({4, 1024, 1 << 20});
  const auto var = std::make_shared<Var>();
  std::latch gate(1);
  {
    const Sharing sharing(*var, OutsideUse::kReads);
    engine->Push([&] { gate.wait(); }, {{var.get(), Access::kRead}}, kWide);
    EXPECT_TRUE(IsShared(*var));
  }
  bool has_written = false;
  engine->Push([&] { has_written = true; }, {{var.get(), Access::kUpdate}}, kWide);
  EXPECT_FALSE(has_written);
  gate.count_down();
  engine->WaitAll();
  EXPECT_TRUE(has_written);
}

}  // namespace
}  // namespace mxnet::engine
