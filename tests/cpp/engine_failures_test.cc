// Errors follow data, in the same way on both engines, inline or queued.
#include <gtest/gtest.h>

#include "base/error.h"
#include "engine/engine.h"

namespace mxnet::engine {
namespace {

enum class Way : uint8_t { kNaive, kInline, kQueued };

class FailureTest : public testing::TestWithParam<Way> {
 protected:
  void Push(std::function<void()> body, const Dependencies& dependencies) {
    engine_->Push(std::move(body), dependencies,
                  {.work = GetParam() == Way::kQueued ? kParallelWork : 0});
  }
  void PushFailure(Var& var, Access access) {
    Push([] { Fail("it broke"); }, {{&var, access}});
  }
  // The error that reading gives, or nothing.
  std::string Read(Var& var) {
    try {
      engine_->RunAndWait([] {}, {{&var, Access::kRead}});
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::shared_ptr<Var> first_ = std::make_shared<Var>();
  std::shared_ptr<Var> second_ = std::make_shared<Var>();
  std::unique_ptr<Engine> engine_ =
      GetParam() == Way::kNaive ? MakeNaiveEngine(1) : MakeThreadedEngine({2, 64, 1 << 20});
};

TEST_P(FailureTest, DependentWorkIsSkippedAndRaisesTheSameError) {
  bool ran = false;
  PushFailure(*first_, Access::kOverwrite);
  Push([&] { ran = true; }, {{first_.get(), Access::kRead}, {second_.get(), Access::kOverwrite}});
  EXPECT_EQ(Read(*second_), "it broke");
  EXPECT_FALSE(ran);
  EXPECT_NO_THROW(engine_->WaitAll());
}

TEST_P(FailureTest, UnrelatedWorkGoesOn) {
  PushFailure(*first_, Access::kOverwrite);
  Push([] {}, {{second_.get(), Access::kOverwrite}});
  EXPECT_EQ(Read(*second_), "");
}

TEST_P(FailureTest, AResultStaysFailedUntilItIsOverwritten) {
  PushFailure(*first_, Access::kOverwrite);
  EXPECT_EQ(Read(*first_), "it broke");
  EXPECT_EQ(Read(*first_), "it broke");
  Push([] {}, {{first_.get(), Access::kOverwrite}});
  EXPECT_EQ(Read(*first_), "");
}

TEST_P(FailureTest, AnUpdatedValueIsUsableOnceTheErrorIsDelivered) {
  PushFailure(*first_, Access::kOverwrite);
  Push([] {}, {{first_.get(), Access::kRead}, {second_.get(), Access::kUpdate}});
  EXPECT_EQ(Read(*second_), "it broke");
  EXPECT_EQ(Read(*second_), "");
}

TEST_P(FailureTest, WaitAllRaisesAnUnreadFailureOnce) {
  PushFailure(*first_, Access::kOverwrite);
  first_.reset();
  EXPECT_THROW(engine_->WaitAll(), Error);
  EXPECT_NO_THROW(engine_->WaitAll());
}

TEST_P(FailureTest, UsingAFailedResultAgainFailsAgain) {
  PushFailure(*first_, Access::kOverwrite);
  EXPECT_EQ(Read(*first_), "it broke");
  Push([] {}, {{first_.get(), Access::kRead}, {second_.get(), Access::kUpdate}});
  EXPECT_THROW(engine_->WaitAll(), Error);
}

INSTANTIATE_TEST_SUITE_P(Engines, FailureTest,
                         testing::Values(Way::kNaive, Way::kInline, Way::kQueued));

}  // namespace
}  // namespace mxnet::engine
