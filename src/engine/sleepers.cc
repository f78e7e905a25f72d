#include "engine/sleepers.h"

#include "base/wait.h"

namespace mxnet::engine {

void Sleepers::Sleep(Lock& lock, FunctionRef<bool()> done) {
  if (done()) return;
  // The waiter takes an interpreter's lock, whose holder may want ours, so it runs unlocked.
  lock.unlock();
  try {
    WaitInSteps([&] {
      Lock briefly(*lock.mutex());
      return SleepBriefly(briefly, done);
    });
  } catch (...) {
    lock.lock();
    throw;
  }
  lock.lock();
}

void Sleepers::SleepUninterrupted(Lock& lock, FunctionRef<bool()> done) {
  while (!SleepBriefly(lock, done)) {
  }
}

bool Sleepers::SleepBriefly(Lock& lock, FunctionRef<bool()> done) {
  Sleeper sleeper{done};
  sleepers_.push_back(&sleeper);
  const bool is_done = sleeper.wake.wait_for(lock, kWaitSlice, done);
  std::erase(sleepers_, &sleeper);
  return is_done;
}

}  // namespace mxnet::engine
