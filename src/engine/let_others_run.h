#pragma once

#include <exception>

#include "engine/engine.h"

namespace mxnet::engine {

// Runs `body` on this thread as if it were a wait, so an interpreter releases its lock meanwhile.
inline void LetOthersRun(FunctionRef<void()> body) {
  std::exception_ptr failure;
  Wait([&] {
    try {
      body();
    } catch (...) {
      failure = std::current_exception();
    }
    return true;
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace mxnet::engine
