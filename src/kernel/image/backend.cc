#include "kernel/image/backend.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>

#include "base/plugin.h"

namespace mxnet::image {
namespace {

// It prefers the writer, or busy threads could put a fork off for ever.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = kOpenGate;

// The first handler to be registered is the last to run. The engine's must come before this one,
// since it waits for work that may have to pass the gate.
[[gnu::constructor(101)]] void CloseGateDuringForks() {
  pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                 [] { gate = kOpenGate; });
}

}  // namespace

ForkDelay::ForkDelay() { pthread_rwlock_rdlock(&gate); }
ForkDelay::~ForkDelay() { pthread_rwlock_unlock(&gate); }

const Backend& TheBackend() {
  // No guarded static, which a child could inherit half made. Loading twice does no harm.
  static constinit std::atomic<const Backend*> loaded = nullptr;
  if (const Backend* backend = loaded.load(std::memory_order_acquire)) return *backend;
  const ForkDelay delay;
  // As it loads, OpenCV lets OpenMP shrink this thread's teams, whose sizes our kernels count on.
  const int was_dynamic = omp_get_dynamic();
  const auto* backend = static_cast<const Backend*>(Load(kOpenCvPlugin));
  omp_set_dynamic(was_dynamic);
  loaded.store(backend, std::memory_order_release);
  return *backend;
}

}  // namespace mxnet::image
