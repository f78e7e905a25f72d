#include "distributed/call.h"

#include <optional>

#include "distributed/job.h"
#include "engine/failures.h"
#include "engine/profiler.h"

namespace mxnet::distributed {

struct CollectiveCall::Progress {
  Intent intent;
  Transport& transport;
  std::optional<std::string> failure = {};

  void Run(const Round& round, const std::string* obstacle) {
    if (failure) Fail(*failure);
    const int64_t start = profiler::Now();
    bool has_met = false;
    const auto meet = [&](const std::string* excuse, bool wish = false) {
      has_met = true;
      return Agree(transport, intent, excuse, wish);
    };
    const auto begin = [&](bool& wish) -> Transport& {
      wish = meet(nullptr, wish);
      return transport;
    };
    engine::FailurePtr fault = engine::RunCatching(
        [&] { obstacle != nullptr ? static_cast<void>(meet(obstacle)) : round(Begin(begin)); }, 1);
    if (fault && !has_met) fault = engine::RunCatching([&] { meet(&fault->message); }, 1);
    if (fault) Fail(failure.emplace(fault->message));
    if (profiler::Recorded() != 0) profiler::RecordOperator(intent.action(), start);
  }
};

CollectiveCall::CollectiveCall(Intent intent)
    : progress_(std::make_shared<Progress>(std::move(intent), TheTransport())) {}

void CollectiveCall::Push(Round round, engine::Dependencies dependencies,
                          const engine::Cost& cost) const {
  auto body = [progress = progress_, round = std::move(round)](const std::string* obstacle) {
    progress->Run(round, obstacle);
  };
  engine::Engine::Get().PushCollective(std::move(body), std::move(dependencies), cost);
}

void CollectiveCall::PushAndWait(Round round) const {
  const auto done = std::make_shared<engine::Var>();
  Push(std::move(round), {{done.get(), engine::Access::kOverwrite}});
  engine::Engine::Get().RunAndWait([] {}, {{done.get(), engine::Access::kRead}});
}

}  // namespace mxnet::distributed
