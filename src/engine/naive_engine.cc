#include <mutex>

#include "base/error.h"
#include "engine/engine.h"
#include "engine/failures.h"
#include "engine/gpu_order.h"

namespace mxnet::engine {
namespace {

class NaiveEngine final : public Engine {
 public:
  NaiveEngine(int threads, Ticket first_ticket) : threads_(threads), ledger_(first_ticket) {}

  bool TryInline(FunctionRef<void()> body, Dependencies& dependencies, const Cost& cost) override {
    MergeDuplicates(dependencies);
    Run(body, dependencies, cost);
    return true;
  }

  void Enqueue(std::function<void()> body, const Dependencies& dependencies,
               const Cost& cost) override {
    Run(body, dependencies, cost);
  }

  void PushCollective(Collective body, Dependencies dependencies, const Cost& cost) override {
    MergeDuplicates(dependencies);
    const auto excuse = [&](const std::string& obstacle) { body(&obstacle); };
    Run([&] { body(nullptr); }, dependencies, cost, excuse);
  }

  void RunAndWait(FunctionRef<void()> body, Dependencies dependencies) override {
    MergeDuplicates(dependencies);
    const std::scoped_lock lock(mutex_);
    FailurePtr failure = FailureLedger::Obstacle(dependencies, ledger_.NextTicket());
    if (!failure) failure = RunCatching(body, 1);
    if (failure) ledger_.Deliver(*failure);
    FailureLedger::Succeeded(dependencies);
  }

  void Drain() override {
    const std::scoped_lock lock(mutex_);
    gpu::BlockUntil(gpu::AllSubmitted());
  }

  void WaitAll() override {
    Drain();
    const std::scoped_lock lock(mutex_);
    if (const auto message = ledger_.TakeUndelivered()) throw Error(*message);
  }

  void Shutdown() override {
    const std::scoped_lock lock(mutex_);
    ledger_.WarnOfUndelivered();
  }

 private:
  void Run(FunctionRef<void()> body, const Dependencies& dependencies, const Cost& cost,
           const std::function<void(const std::string&)>& if_skipped = {}) {
    const std::scoped_lock lock(mutex_);
    const Ticket ticket = ledger_.NextTicket();
    // The same thread counts as the threaded engine, so that sums round the same way.
    const int threads = cost.work >= kParallelWork ? threads_ : 1;
    const auto run_to_the_end = [&] {
      gpu::RunInOrder(body, dependencies, cost.stream);
      if (cost.stream != nullptr) gpu::BlockUntil({cost.stream->Now()});
    };
    if (const FailurePtr obstacle = FailureLedger::Obstacle(dependencies, ticket)) {
      if (if_skipped) RunCatching([&] { if_skipped(obstacle->message); }, 1);
      ledger_.Skipped(dependencies, ticket, obstacle);
    } else if (const FailurePtr failure = RunCatching(run_to_the_end, threads)) {
      ledger_.Failed(dependencies, failure);
    } else {
      FailureLedger::Succeeded(dependencies);
    }
  }

  void BeforeFork() override {
    mutex_.lock();
    gpu::FinishQuietly();
  }
  void AfterForkInParent() override { mutex_.unlock(); }
  std::unique_ptr<Engine> AfterForkInChild() override {
    return std::make_unique<NaiveEngine>(1, ledger_.NextTicket());
  }

  int threads_;
  std::mutex mutex_;
  FailureLedger ledger_;
};

}  // namespace

std::unique_ptr<Engine> MakeNaiveEngine(int threads) {
  return std::make_unique<NaiveEngine>(threads, 0);
}

}  // namespace mxnet::engine
