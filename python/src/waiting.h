// Slow work that touches no Python object, during which the interpreter's other threads may run.
#pragma once

#include <string>

#include "base/stream.h"
#include "base/wait.h"

namespace mxnet::python {

inline void LetOthersRun(FunctionRef<void()> body) {
  WaitInSteps([&] {
    body();
    return true;
  });
}

// For work on the file at `path`. A remote stream lets others run by itself, and answers Ctrl-C.
inline void AwaitFile(const std::string& path, FunctionRef<void()> body) {
  if (IsRemote(path)) return body();
  LetOthersRun(body);
}

}  // namespace mxnet::python
