// Threads inside a kernel. The engine decides how many an operation gets; oneDNN and OpenBLAS
// follow the same OpenMP setting.
#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace mxnet {

// How many threads the running operation may use: 1 inside a ParallelFor.
int AvailableThreads();

// Calls `body(begin, end)` on ranges that together cover [0, count), at most one on each thread.
// `work_per_item` is a rough count of simple operations, which keeps small loops on one thread.
// An exception from any thread is rethrown here.
void ParallelFor(int64_t count, int64_t work_per_item, FunctionRef<void(int64_t, int64_t)> body);

// Sets the calling thread's OpenMP team size for a scope.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int before_;
  int during_;
};

}  // namespace mxnet
