// The dependency engine. An operation names the variables that it reads and writes. Reads run
// together, writes run in the order pushed, and independent operations run in parallel.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/function_ref.h"
#include "engine/var.h"

namespace mxnet::engine {

// Below this much work, handing an operation to another thread costs more than running it.
constexpr int64_t kInlineWork = 1 << 15;
// From this much work on, an operation gets every thread, and so runs alone. Anything less runs on
// the caller if the engine is idle, because waking a worker and then the caller would take as long.
constexpr int64_t kParallelWork = 1 << 17;

struct Cost {
  int64_t work = 0;   // Roughly the count of element-wise operations that would take as long.
  int64_t bytes = 0;  // The memory that the operation keeps alive while it waits.
  int priority = 0;   // Among ready operations, the highest goes first.
  // If set, the body runs in a turn of this stream, and its work outlasts it. `work` is the host's.
  gpu::Stream* stream = nullptr;
  bool waits = false;  // The body waits for its stream, which the caller should not.
};

// Other processes wait for it, so it runs even if an array that it depends on has failed. It is
// then given that failure's message, and must leave the arrays alone.
using Collective = std::function<void(const std::string* obstacle)>;

// A body may throw, but must not call the engine.
class Engine {
 public:
  virtual ~Engine() = default;

  // The process's engine, as MXNET_ENGINE_TYPE chooses. It stays usable across a fork.
  static Engine& Get();

  // Schedules `body`. Returns without waiting for it, unless it is small and ready or the backlog
  // is full. If it throws, the error is raised by whatever waits for the variables that it writes.
  void Push(std::function<void()> body, Dependencies dependencies, const Cost& cost);

  // Push in two steps, so that a caller copies its operands into a closure only when it must.
  // TryInline runs `body` now if that is allowed, and prepares `dependencies` for Enqueue if not.
  virtual bool TryInline(FunctionRef<void()> body, Dependencies& dependencies,
                         const Cost& cost) = 0;
  virtual void Enqueue(std::function<void()> body, const Dependencies& dependencies,
                       const Cost& cost) = 0;

  // Collectives run one at a time, in the order pushed. They mostly wait for other processes, so
  // they have a thread of their own, outside the budget, and computing goes on beside them.
  virtual void PushCollective(Collective body, Dependencies dependencies, const Cost& cost) = 0;

  // Runs `body` in its turn, on one thread, and waits for it. Throws what it throws, or the failure
  // of a variable that it depends on. Work on GPUs may be unfinished: see gpu::RunInOrder.
  virtual void RunAndWait(FunctionRef<void()> body, Dependencies dependencies) = 0;

  // Waits for everything pushed so far, on GPUs too.
  virtual void Drain() = 0;

  // Drains, then throws, once, if an operation failed and nobody has been told.
  virtual void WaitAll() = 0;

  // For the end of the process: finishes the collectives, drops whatever else has not started, ends
  // the threads, and warns of failures that nobody has seen. Static destructors run too late, after
  // those of the kernels' libraries.
  virtual void Shutdown() = 0;

 protected:
  // The engine is idle and locked from BeforeFork until one of the other two.
  virtual void BeforeFork() = 0;
  virtual void AfterForkInParent() = 0;
  // The child has none of the parent's threads, so it abandons this engine for the one returned.
  virtual std::unique_ptr<Engine> AfterForkInChild() = 0;
};

struct Limits {
  int threads;
  int64_t backlog_operations;
  int64_t backlog_bytes;
};

std::unique_ptr<Engine> MakeThreadedEngine(const Limits& limits);
// Runs each operation on the thread that pushes it: the debugger's mode and the tests' oracle.
std::unique_ptr<Engine> MakeNaiveEngine(int threads);

// Whether the engine started this thread. It must then never wait for an interpreter's lock.
bool IsEngineThread();
// Lets a thread that other processes wait for push onto a full backlog. It must bound its own work,
// by waiting for it.
void ExemptThisThreadFromBacklog();

// For long loops that need not wait: throws what the waiter (base/wait.h) would.
void AllowInterrupt();

}  // namespace mxnet::engine
