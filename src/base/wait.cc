#include "base/wait.h"

#include <atomic>
#include <exception>

#include "base/error.h"

namespace mxnet {
namespace {

std::atomic<void (*)(FunctionRef<bool()>)> installed_waiter = nullptr;
thread_local const FunctionRef<bool()>* is_cancelled = nullptr;

}  // namespace

void InstallWaiter(void (*waiter)(FunctionRef<bool()>)) { installed_waiter = waiter; }

void CancelWaitsWhen(const FunctionRef<bool()>* is_unwanted) { is_cancelled = is_unwanted; }

void WaitInSteps(FunctionRef<bool()> step) {
  const auto waiter = installed_waiter.load();
  if (waiter == nullptr || is_cancelled != nullptr) {
    while (!step()) Require(is_cancelled == nullptr || !(*is_cancelled)(), "it was cancelled");
    return;
  }
  // The waiter has to take its lock back before anything unwinds.
  std::exception_ptr failure;
  waiter([&] {
    try {
      return step();
    } catch (const std::exception&) {
      failure = std::current_exception();
      return true;
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace mxnet
