// One lock guards all scheduling state, and bodies run outside it. An operation is either narrow
// (one thread, any worker) or wide (every thread). Only the lead worker runs wide operations, so
// the process has one OpenMP team, and running operations never use more threads than the budget.
// Collectives wait rather than compute, and have one more thread to themselves.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <limits>
#include <list>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/threads.h"
#include "engine/engine.h"
#include "engine/failures.h"
#include "engine/gpu_order.h"
#include "engine/sharing.h"
#include "engine/sleepers.h"

namespace mxnet::engine {
namespace {

thread_local bool is_exempt_from_backlog = false;
thread_local bool is_engine_thread = false;

}  // namespace

void ExemptThisThreadFromBacklog() { is_exempt_from_backlog = true; }

bool IsEngineThread() { return is_engine_thread; }

struct Task;

// A task's place in the line for one variable.
struct Request {
  std::shared_ptr<Var> var;
  Task* task;
  bool writes;
  Request* next = nullptr;
};

// Where a task reports to the thread that waits for it in RunAndWait.
struct Outcome {
  bool finished = false;
  FailurePtr failure;
};

struct Task {
  std::function<void()> body;
  Collective collective;  // Set in place of `body`.
  Dependencies dependencies;
  Cost cost;
  Ticket ticket = 0;
  std::vector<Request> requests;
  size_t ungranted = 0;
  bool started = false;
  bool abandoned = false;
  Outcome* outcome = nullptr;
  std::shared_ptr<bool> is_retired;  // Only if whoever pushed it waits.
  std::list<Task>::iterator self;
};

class ThreadedEngine final : public Engine {
 public:
  ThreadedEngine(const Limits& limits, Ticket first_ticket)
      : limits_(limits), ledger_(first_ticket) {}
  ThreadedEngine(const ThreadedEngine&) = delete;
  ThreadedEngine& operator=(const ThreadedEngine&) = delete;
  ~ThreadedEngine() override { StopWorkers(); }

  bool TryInline(FunctionRef<void()> body, Dependencies& dependencies, const Cost& cost) override {
    MergeDuplicates(dependencies);
    if (cost.work >= kParallelWork || cost.waits) return false;
    Lock lock(mutex_);
    if (cost.work >= kInlineWork && !backlog_.empty()) return false;
    if (!AllFree(dependencies)) return false;
    if (InvolvesGpu(dependencies, cost.stream) &&
        (gpu::WouldBlock(dependencies, cost.stream) || MeetsOutsideUse(dependencies))) {
      return false;
    }
    RunOnCaller(lock, body, dependencies, cost.stream, nullptr);
    return true;
  }

  void Enqueue(std::function<void()> body, const Dependencies& dependencies,
               const Cost& cost) override {
    Lock lock(mutex_);
    AwaitRoom(lock, cost.bytes);
    AwaitIfNoticed(lock, Add({.body = std::move(body)}, dependencies, cost));
  }

  void PushCollective(Collective body, Dependencies dependencies, const Cost& cost) override {
    MergeDuplicates(dependencies);
    // Overwritten, so that it orders them and carries no failure from one to the next.
    dependencies.push_back({collective_order_.get(), Access::kOverwrite});
    Lock lock(mutex_);
    AwaitRoom(lock, cost.bytes);
    if (!courier_.joinable() && !stopping_) {
      courier_ = StartThread("the thread for collectives", [this] { RunCollectives(); });
    }
    AwaitIfNoticed(lock, Add({.collective = std::move(body)}, dependencies, cost));
  }

  void RunAndWait(FunctionRef<void()> body, Dependencies dependencies) override {
    MergeDuplicates(dependencies);
    Outcome outcome;
    Lock lock(mutex_);
    if (AllFree(dependencies)) {
      RunOnCaller(lock, body, dependencies, nullptr, &outcome);
    } else {
      Task& task = Add({.body = body}, dependencies, {.priority = std::numeric_limits<int>::max()});
      task.outcome = &outcome;
      const auto finished = [&] { return outcome.finished; };
      try {
        sleepers_.Sleep(lock, finished);
      } catch (...) {
        // Interrupted. The body borrows from this stack, so it must either finish or never start.
        if (outcome.finished || task.started) {
          sleepers_.SleepUninterrupted(lock, finished);
        } else {
          task.abandoned = true;
        }
        throw;
      }
    }
    if (outcome.failure) ledger_.Deliver(*outcome.failure);
  }

  void Drain() override {
    Lock lock(mutex_);
    // Other threads may go on pushing, so do not wait for an empty backlog.
    const Ticket horizon = ledger_.NextTicket();
    sleepers_.Sleep(lock, [&] { return backlog_.empty() || backlog_.front().ticket > horizon; });
    lock.unlock();
    gpu::Await(gpu::AllSubmitted());
  }

  void WaitAll() override {
    Drain();
    const Lock lock(mutex_);
    if (const auto message = ledger_.TakeUndelivered()) throw Error(*message);
  }

  void Shutdown() override {
    StopWorkers();
    const Lock lock(mutex_);
    ledger_.WarnOfUndelivered();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // More workers than this seldom find narrow operations to run side by side.
  static constexpr int kMaxWorkers = 8;
  // Long enough for a caller to read one result and push the next operation.
  static constexpr std::chrono::microseconds kLinger{500};

  struct RunsLater {
    bool operator()(const Task* left, const Task* right) const {
      if (left->cost.priority != right->cost.priority) {
        return left->cost.priority < right->cost.priority;
      }
      return left->ticket > right->ticket;
    }
  };

  // Variables.

  static bool CanTake(const Var& var, bool writes) {
    return !var.has_writer_ && (!writes || var.readers_ == 0);
  }

  static void Take(Var& var, bool writes) {
    if (writes) {
      var.has_writer_ = true;
    } else {
      ++var.readers_;
    }
  }

  static bool AllFree(const Dependencies& dependencies) {
    return std::ranges::all_of(dependencies, [](const Dependency& entry) {
      return entry.var->first_waiting_ == nullptr &&
             CanTake(*entry.var, entry.access != Access::kRead);
    });
  }

  // Spares a tiny operation on the CPU two calls that would find nothing to do.
  static bool InvolvesGpu(const Dependencies& dependencies, const gpu::Stream* stream) {
    return stream != nullptr || std::ranges::any_of(dependencies, [](const Dependency& entry) {
             return entry.var->gpu_uses() != nullptr;
           });
  }

  void GrantWaiting(Var& var) {
    while (var.first_waiting_ != nullptr && CanTake(var, var.first_waiting_->writes)) {
      const Request& request = *std::exchange(var.first_waiting_, var.first_waiting_->next);
      Take(var, request.writes);
      if (--request.task->ungranted == 0) MakeReady(*request.task);
    }
  }

  void Release(const Dependencies& dependencies) {
    for (const auto& [var, access] : dependencies) {
      if (access == Access::kRead) {
        --var->readers_;
      } else {
        var->has_writer_ = false;
      }
      GrantWaiting(*var);
    }
  }

  // Operations.

  bool BacklogFits(int64_t bytes, int divisor) const {
    // However large they are, one operation may queue behind another, to keep the workers fed.
    const auto count = static_cast<int64_t>(backlog_.size());
    return count < 2 || (count < limits_.backlog_operations / divisor &&
                         bytes <= (limits_.backlog_bytes / divisor) - backlog_bytes_);
  }

  // Waiting for half of the backlog to clear saves waking the caller after every operation.
  void AwaitRoom(Lock& lock, int64_t bytes) {
    while (!BacklogFits(bytes, 1) && !is_exempt_from_backlog) {
      sleepers_.Sleep(lock, [&] { return BacklogFits(bytes, 2); });
    }
  }

  // Outside code that shares a variable's memory cannot wait for the task, so the caller does.
  void AwaitIfNoticed(Lock& lock, Task& task) {
    if (is_exempt_from_backlog || !MeetsOutsideUse(task.dependencies)) return;
    std::vector<std::shared_ptr<Var>> on_gpus;
    for (const Request& request : task.requests) {
      if (request.var->gpu_uses() != nullptr) on_gpus.push_back(request.var);
    }
    const auto is_retired = task.is_retired = std::make_shared<bool>(false);
    sleepers_.Sleep(lock, [&] { return *is_retired; });
    lock.unlock();
    for (const auto& var : on_gpus) gpu::Await(var->gpu_uses()->Conflicts(/*writes=*/true));
  }

  void MakeReady(Task& task) {
    if (task.collective) {
      ready_collective_ = &task;
      courier_wake_.notify_one();
    } else {
      ready_.push(&task);
    }
  }

  Task& Add(Task&& bare, const Dependencies& dependencies, const Cost& cost) {
    StartWorkers();
    std::list<Task> added;
    Task& task = added.emplace_back(std::move(bare));
    task.dependencies = dependencies;
    task.cost = cost;
    task.cost.bytes = std::min(cost.bytes, limits_.backlog_bytes);  // So the total cannot overflow.
    task.ticket = ledger_.NextTicket();
    task.self = added.begin();
    task.requests.reserve(dependencies.size());
    for (const auto& [var, access] : dependencies) {
      task.requests.push_back({var->shared_from_this(), &task, access != Access::kRead});
    }
    backlog_.splice(backlog_.end(), added);
    backlog_bytes_ += task.cost.bytes;
    task.ungranted = task.requests.size();
    if (task.ungranted == 0) MakeReady(task);
    for (Request& request : task.requests) {
      Var& var = *request.var;
      (var.first_waiting_ != nullptr ? var.last_waiting_->next : var.first_waiting_) = &request;
      var.last_waiting_ = &request;
      GrantWaiting(var);
    }
    WakeWorker();
    return task;
  }

  // Runs or skips an operation that holds its variables, and records how it ended.
  void Execute(Lock& lock, FunctionRef<void()> body, const Dependencies& dependencies,
               Ticket ticket, int threads, gpu::Stream* stream, Outcome* outcome) {
    const FailurePtr obstacle = FailureLedger::Obstacle(dependencies, ticket);
    FailurePtr failure = obstacle;
    if (!obstacle) {
      lock.unlock();
      const bool needs_order = outcome == nullptr && InvolvesGpu(dependencies, stream);
      const auto in_order = [&] { gpu::RunInOrder(body, dependencies, stream); };
      failure = RunCatching(needs_order ? FunctionRef<void()>(in_order) : body, threads);
      lock.lock();
    }
    if (outcome != nullptr) *outcome = {true, failure};
    if (!failure) {
      FailureLedger::Succeeded(dependencies);
    } else if (outcome == nullptr && obstacle) {
      ledger_.Skipped(dependencies, ticket, obstacle);
    } else if (outcome == nullptr) {
      ledger_.Failed(dependencies, failure);
    }
  }

  void RunOnCaller(Lock& lock, FunctionRef<void()> body, const Dependencies& dependencies,
                   gpu::Stream* stream, Outcome* outcome) {
    for (const auto& [var, access] : dependencies) Take(*var, access != Access::kRead);
    ++running_on_callers_;
    Execute(lock, body, dependencies, ledger_.NextTicket(), 1, stream, outcome);
    --running_on_callers_;
    Release(dependencies);
    WakeWorker();
    sleepers_.WakeThoseDone();
  }

  // Workers.

  int ThreadsFor(const Task& task) const {
    return task.cost.work >= kParallelWork ? limits_.threads : 1;
  }

  // Only the first ready task may start, or a stream of narrow ones would starve a wide one.
  bool CanStart(bool is_lead) const {
    if (ready_.empty()) return false;
    const int threads = ThreadsFor(*ready_.top());
    return busy_threads_ + threads <= limits_.threads && (is_lead || threads == 1);
  }

  void WakeWorker() {
    if (lead_is_idle_ && CanStart(true)) {
      lead_is_called_.store(true, std::memory_order_relaxed);
      lead_wake_.notify_one();
    } else if (CanStart(false)) {
      others_wake_.notify_one();
    }
  }

  // A lead that slept would be slow to wake, and might wake on another core, away from its cache.
  // With a budget of one thread, though, that thread is the caller's.
  void Linger(Lock& lock) {
    if (limits_.threads == 1 || stopping_) return;
    lead_is_called_.store(false, std::memory_order_relaxed);
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + kLinger;
    while (std::chrono::steady_clock::now() < deadline) {
      if (lead_is_called_.load(std::memory_order_relaxed) && lock.try_lock()) return;
      std::this_thread::yield();
    }
    lock.lock();
  }

  void Work(bool is_lead) {
    is_engine_thread = true;
    Lock lock(mutex_);
    while (true) {
      if (is_lead) lead_is_idle_ = true;
      if (is_lead && !CanStart(true)) Linger(lock);
      while (!CanStart(is_lead)) {
        if (stopping_ && backlog_.empty()) return;
        if (!is_lead) WakeWorker();  // The next task may be one that only the lead can run.
        (is_lead ? lead_wake_ : others_wake_).wait(lock);
      }
      if (is_lead) lead_is_idle_ = false;
      RunFirstReady(lock);
    }
  }

  void RunFirstReady(Lock& lock) {
    Task& task = *ready_.top();
    ready_.pop();
    if (!task.abandoned) {
      const int threads = ThreadsFor(task);
      task.started = true;
      busy_threads_ += threads;
      WakeWorker();
      Execute(lock, task.body, task.dependencies, task.ticket, threads, task.cost.stream,
              task.outcome);
      busy_threads_ -= threads;
    }
    Retire(task);
  }

  void RunCollectives() {
    is_engine_thread = true;
    Lock lock(mutex_);
    while (true) {
      courier_wake_.wait(lock, [&] { return ready_collective_ != nullptr || stopping_; });
      if (ready_collective_ == nullptr) return;
      Task& task = *std::exchange(ready_collective_, nullptr);
      if (const FailurePtr obstacle = FailureLedger::Obstacle(task.dependencies, task.ticket)) {
        lock.unlock();
        RunCatching([&] { task.collective(&obstacle->message); }, 1);
        lock.lock();
        ledger_.Skipped(task.dependencies, task.ticket, obstacle);
      } else {
        const auto body = [&] { task.collective(nullptr); };
        Execute(lock, body, task.dependencies, task.ticket, 1, task.cost.stream, nullptr);
      }
      Retire(task);
      WakeWorker();
    }
  }

  void Retire(Task& task) {
    Release(task.dependencies);
    backlog_bytes_ -= task.cost.bytes;
    if (task.is_retired) *task.is_retired = true;
    backlog_.erase(task.self);
    sleepers_.WakeThoseDone();
    if (stopping_) WakeAllWorkers();
  }

  void WakeAllWorkers() {
    lead_wake_.notify_all();
    others_wake_.notify_all();
  }

  void StartWorkers() {
    Require(!stopping_, "the engine has shut down");
    while (std::ssize(workers_) < std::min(limits_.threads, kMaxWorkers)) {
      workers_.reserve(kMaxWorkers);  // A thread that could not be stored would end the process.
      const bool is_lead = workers_.empty();
      workers_.push_back(StartThread("a thread of the engine", [this, is_lead] { Work(is_lead); }));
    }
  }

  void StopWorkers() {
    Lock lock(mutex_);
    // Other processes wait for the collectives.
    sleepers_.SleepUninterrupted(lock,
                                 [&] { return CanTake(*collective_order_, /*writes=*/true); });
    stopping_ = true;
    for (Task& task : backlog_) task.abandoned = true;
    WakeAllWorkers();
    std::vector<std::thread> workers = std::exchange(workers_, {});
    if (courier_.joinable()) workers.push_back(std::move(courier_));
    courier_wake_.notify_one();
    lock.unlock();
    for (std::thread& worker : workers) worker.join();
  }

  // Fork.

  void BeforeFork() override {
    Lock lock(mutex_);
    sleepers_.SleepUninterrupted(lock,
                                 [&] { return backlog_.empty() && running_on_callers_ == 0; });
    gpu::FinishQuietly();  // A copy to pinned memory may be under way.
    lock.release();        // NOLINT(bugprone-unused-return-value): the mutex stays locked.
  }

  void AfterForkInParent() override { mutex_.unlock(); }

  std::unique_ptr<Engine> AfterForkInChild() override {
    Limits limits = limits_;
    limits.threads = 1;
    return std::make_unique<ThreadedEngine>(limits, ledger_.NextTicket());
  }

  const Limits limits_;
  std::mutex mutex_;
  FailureLedger ledger_;

  std::list<Task> backlog_;  // Every unfinished task, oldest first.
  int64_t backlog_bytes_ = 0;
  std::priority_queue<Task*, std::vector<Task*>, RunsLater> ready_;
  int busy_threads_ = 0;
  int running_on_callers_ = 0;

  std::vector<std::thread> workers_;
  std::condition_variable lead_wake_;
  std::condition_variable others_wake_;
  bool lead_is_idle_ = false;
  std::atomic<bool> lead_is_called_ = false;  // Read without the lock, by the lingering lead.
  bool stopping_ = false;

  const std::shared_ptr<Var> collective_order_ = std::make_shared<Var>();
  Task* ready_collective_ = nullptr;
  std::thread courier_;  // Runs the collectives.
  std::condition_variable courier_wake_;

  Sleepers sleepers_;
};

std::unique_ptr<Engine> MakeThreadedEngine(const Limits& limits) {
  return std::make_unique<ThreadedEngine>(limits, 0);
}

}  // namespace mxnet::engine
