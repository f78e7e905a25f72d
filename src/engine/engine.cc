#include "engine/engine.h"

#include <pthread.h>

#include "base/cpu_budget.h"
#include "base/settings.h"
#include "base/wait.h"

namespace mxnet::engine {
namespace {

std::unique_ptr<Engine> MakeConfiguredEngine() {
  if (GetSetting(Setting::kEngineType) == 0) return MakeNaiveEngine(CpuBudget());
  return MakeThreadedEngine({.threads = CpuBudget(),
                             .backlog_operations = GetSetting(Setting::kBacklogOperations),
                             .backlog_bytes = GetSetting(Setting::kBacklogMegabytes) << 20});
}

}  // namespace

Engine& Engine::Get() {
  static Engine* current = nullptr;  // Never destroyed: see Shutdown.
  [[maybe_unused]] static const int kStarted = [] {
    current = MakeConfiguredEngine().release();
    return pthread_atfork([] { current->BeforeFork(); }, [] { current->AfterForkInParent(); },
                          [] { current = current->AfterForkInChild().release(); });
  }();
  return *current;
}

void Engine::Push(std::function<void()> body, Dependencies dependencies, const Cost& cost) {
  if (!TryInline(body, dependencies, cost)) Enqueue(std::move(body), dependencies, cost);
}

void AllowInterrupt() {
  int slices = 0;
  WaitInSteps([&] { return ++slices == 2; });
}

}  // namespace mxnet::engine
