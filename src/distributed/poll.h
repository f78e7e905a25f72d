// MPI has no wait that sleeps, and one that spins takes a core from whoever is being waited for.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/function_ref.h"

namespace mxnet::distributed {

// Asks less often as time passes, so that a wait grows by a few percent at most.
inline void PollUntil(FunctionRef<bool()> is_done) {
  using std::chrono::nanoseconds;
  constexpr nanoseconds kEager{100'000};
  constexpr nanoseconds kLongestSleep{2'000'000};
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (waited < kEager) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / 32, kLongestSleep));
    }
  }
}

}  // namespace mxnet::distributed
