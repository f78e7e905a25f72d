#include "base/wait.h"

#include <atomic>
#include <exception>

namespace mxnet {
namespace {

std::atomic<void (*)(FunctionRef<bool()>)> installed_waiter = nullptr;

}  // namespace

void InstallWaiter(void (*waiter)(FunctionRef<bool()>)) { installed_waiter = waiter; }

void WaitInSteps(FunctionRef<bool()> step) {
  const auto waiter = installed_waiter.load();
  if (waiter == nullptr) {
    while (!step()) {
    }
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
