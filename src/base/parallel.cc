#include "base/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>

namespace mxnet {
namespace {

// Waking a thread for less than this costs more than it saves.
constexpr double kMinWorkPerThread = 16384;

}  // namespace

int AvailableThreads() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

void ParallelFor(int64_t count, int64_t work_per_item, FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) return;
  const double work = static_cast<double>(count) * static_cast<double>(work_per_item);
  const double worthwhile = std::min(work / kMinWorkPerThread, static_cast<double>(count));
  if (worthwhile < 2 || AvailableThreads() == 1) {
    body(0, count);
    return;
  }
  std::exception_ptr failure;
  // Always the whole team: resizing it makes some runtimes end and restart threads.
#pragma omp parallel
  {
    const auto parts = static_cast<int64_t>(std::min<double>(worthwhile, omp_get_num_threads()));
    const int64_t part = omp_get_thread_num();
    const auto start = [&](int64_t i) {
      return (i * (count / parts)) + std::min(i, count % parts);
    };
    try {
      if (part < parts) body(start(part), start(part + 1));
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

ThreadLimit::ThreadLimit(int threads) : before_(omp_get_max_threads()), during_(threads) {
  if (during_ != before_) omp_set_num_threads(during_);
}

ThreadLimit::~ThreadLimit() {
  if (during_ != before_) omp_set_num_threads(before_);
}

}  // namespace mxnet
