// The thread behind an Iterator, and its life beside forks and the end of the process.
#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/threads.h"
#include "base/wait.h"
#include "io/iterator.h"

namespace mxnet::io {
namespace {

using Lock = std::unique_lock<std::mutex>;

// A source that is stuck, as on a dead network drive, must not keep the process alive.
constexpr std::chrono::seconds kPatienceAtExit{5};

// What all prefetchers of a process share. One mutex guards them all, so that a fork finds each in
// a whole state; it is held only to pass a batch on.
struct Process {
  std::mutex mutex;
  std::condition_variable changed;
  int threads_in_sources = 0;
  int forks_waiting = 0;
  bool is_ending = false;
};

// Never destroyed, since threads outlive static destructors. A forked child makes its own.
Process* current_process = nullptr;

void BeforeFork() {
  Process& process = *current_process;
  Lock lock(process.mutex);
  ++process.forks_waiting;
  process.changed.wait(lock, [&] { return process.threads_in_sources == 0; });
  lock.release();  // NOLINT(bugprone-unused-return-value): the mutex stays locked.
}

void AfterForkInParent() {
  --current_process->forks_waiting;
  current_process->mutex.unlock();
  current_process->changed.notify_all();
}

Process& ThisProcess() {
  // Handlers prepare in reverse order of registration, so sources finish before the pool is locked.
  [[maybe_unused]] static const int kStarted = [] {
    current_process = new Process;
    pthread_atfork(BeforeFork, AfterForkInParent, [] { current_process = new Process; });
    return std::atexit(StopPrefetching);
  }();
  return *current_process;
}

// Runs `body`, which does not throw, without the lock, at a time when no fork is under way.
void RunInSource(Lock& lock, FunctionRef<void()> body) {
  Process& process = ThisProcess();
  process.changed.wait(lock, [&] { return process.forks_waiting == 0 && !process.is_ending; });
  ++process.threads_in_sources;
  lock.unlock();
  body();
  lock.lock();
  if (--process.threads_in_sources == 0) process.changed.notify_all();
}

}  // namespace

class Iterator::Prefetcher : public std::enable_shared_from_this<Prefetcher> {
 public:
  Prefetcher(std::string_view name, OpenSource open, int64_t capacity)
      : name_(name), open_(std::move(open)), capacity_(capacity) {}

  void AwaitFirst() {
    std::exception_ptr error;
    WhenReady([&] { error = queue_.front().error; });
    if (error) std::rethrow_exception(error);
  }

  std::optional<Batch> Next() {
    Step step;
    WhenReady([&] {
      skipped_ = queue_.front().skipped;
      step.error = queue_.front().error;
      if (!queue_.front().batch) return;  // The end, or an error, stays until a reset.
      step = std::move(queue_.front());
      queue_.pop_front();
      ++taken_;
      // Waking the thread costs as much as a small batch, so it is woken for several at once.
      if (std::ssize(queue_) <= capacity_ / 2) changed_->notify_all();
    });
    if (step.error) std::rethrow_exception(step.error);
    return std::move(step.batch);
  }

  void Reset() {
    const Lock lock(ThisProcess().mutex);
    EnsureThread();
    resets_.push_back(std::exchange(taken_, 0));
    queue_.clear();
    changed_->notify_all();
  }

  void Abandon() {
    const Lock lock(ThisProcess().mutex);
    is_abandoned_ = true;
    queue_.clear();
    if (home_ == &ThisProcess()) changed_->notify_all();
  }

  const BatchSpec& spec() const { return spec_; }

  int64_t skipped() const {
    const Lock lock(ThisProcess().mutex);
    return skipped_;
  }

 private:
  // A batch, an error, or with neither the end of the epoch.
  struct Step {
    std::optional<Batch> batch;
    std::exception_ptr error;
    int64_t skipped = 0;
  };

  // Calls `take` under the lock, once the queue has a step.
  void WhenReady(FunctionRef<void()> take) {
    const auto attempt = [&](std::chrono::milliseconds patience) {
      Lock lock(ThisProcess().mutex);
      if (queue_.empty() && patience.count() > 0) changed_->wait_for(lock, patience);
      if (queue_.empty()) return false;
      take();
      return true;
    };
    {
      const Lock lock(ThisProcess().mutex);
      Require(!ThisProcess().is_ending, name_, ": the process is ending");
      EnsureThread();
    }
    if (!attempt({})) WaitInSteps([&] { return attempt(kWaitSlice); });
  }

  // A forked child has the queue and the source, but not the thread.
  void EnsureThread() {
    if (home_ == &ThisProcess()) return;
    // The parent's condition variable counts a waiter that is not here, so it cannot be destroyed.
    std::ignore = changed_.release();
    changed_ = std::make_unique<std::condition_variable>();
    StartThread(Text("the thread of ", name_), [self = shared_from_this()] {
      self->Work();
    }).detach();
    home_ = &ThisProcess();
  }

  bool HasWork() const {
    return queue_.empty() || (queue_.back().batch && std::ssize(queue_) < capacity_);
  }

  void Work() {
    pthread_setname_np(pthread_self(), "mxnet-prefetch");
    const auto is_unwanted = [this] {
      const Lock lock(ThisProcess().mutex);
      return is_abandoned_ || ThisProcess().is_ending;
    };
    const FunctionRef<bool()> cancellation = is_unwanted;
    CancelWaitsWhen(&cancellation);
    Lock lock(ThisProcess().mutex);
    while (true) {
      changed_->wait(lock, [&] { return is_abandoned_ || HasWork(); });
      if (is_abandoned_) break;
      // The resets stay listed until they are done, since a fork may come before this step.
      const std::vector<int64_t> resets = resets_;
      Step step;
      RunInSource(lock, [&] { step = Produce(resets); });
      resets_.erase(resets_.begin(), resets_.begin() + std::ssize(resets));
      if (resets_.empty()) queue_.push_back(std::move(step));
      changed_->notify_all();
    }
    RunInSource(lock, [&] { source_.reset(); });
    CancelWaitsWhen(nullptr);
  }

  Step Produce(const std::vector<int64_t>& resets) {
    Step step;
    try {
      Blame(name_, [&] {
        if (source_ == nullptr) {
          source_ = open_();
          spec_ = source_->spec();
        }
        for (const int64_t taken : resets) source_->Reset(taken);
        step.batch = source_->Next();
      });
    } catch (...) {
      step.error = std::current_exception();
    }
    if (source_ != nullptr) step.skipped = source_->skipped();
    return step;
  }

  const std::string name_;
  const OpenSource open_;
  const int64_t capacity_;
  std::unique_ptr<BatchSource> source_;  // The thread's alone.
  BatchSpec spec_;                       // Fixed before the first step.

  const Process* home_ = nullptr;  // Where the thread runs.
  std::unique_ptr<std::condition_variable> changed_;
  std::deque<Step> queue_;
  std::vector<int64_t> resets_;  // For each that the source has yet to see, the batches taken.
  int64_t taken_ = 0;
  int64_t skipped_ = 0;
  bool is_abandoned_ = false;
};

Iterator::Iterator(std::string_view name, OpenSource open, int64_t capacity)
    : prefetcher_(std::make_shared<Prefetcher>(name, std::move(open), capacity)) {
  Require(capacity > 0, name, ": prefetch_buffer is ", capacity, "; expected at least 1");
  try {
    prefetcher_->AwaitFirst();
  } catch (...) {
    prefetcher_->Abandon();
    throw;
  }
}

Iterator::~Iterator() { prefetcher_->Abandon(); }
const BatchSpec& Iterator::spec() const { return prefetcher_->spec(); }
std::optional<Batch> Iterator::Next() { return prefetcher_->Next(); }
void Iterator::Reset() { prefetcher_->Reset(); }
int64_t Iterator::skipped() const { return prefetcher_->skipped(); }

void StopPrefetching() {
  Process& process = ThisProcess();
  Lock lock(process.mutex);
  if (std::exchange(process.is_ending, true)) return;
  process.changed.wait_for(lock, kPatienceAtExit, [&] { return process.threads_in_sources == 0; });
}

}  // namespace mxnet::io
