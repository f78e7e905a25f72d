// Callers that wait for a condition on state which one lock guards. Whoever changes the state tests
// the conditions, so that each caller is woken only once.
#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/function_ref.h"

namespace mxnet::engine {

// Every method is called with the lock held, and holds it again on return and on a throw.
class Sleepers {
 public:
  using Lock = std::unique_lock<std::mutex>;

  // Releases the interpreter's lock meanwhile, and throws if the user interrupts.
  void Sleep(Lock& lock, FunctionRef<bool()> done);
  void SleepUninterrupted(Lock& lock, FunctionRef<bool()> done);

  void WakeThoseDone() {
    for (Sleeper* sleeper : sleepers_) {
      if (sleeper->done()) sleeper->wake.notify_one();
    }
  }

 private:
  struct Sleeper {
    FunctionRef<bool()> done;
    std::condition_variable wake = {};
  };

  bool SleepBriefly(Lock& lock, FunctionRef<bool()> done);

  std::vector<Sleeper*> sleepers_;
};

}  // namespace mxnet::engine
