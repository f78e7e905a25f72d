#include "base/stack_room.h"

#include <pthread.h>

#include <cstdint>

#include "base/error.h"

namespace mxnet {
namespace {

constexpr uintptr_t kReserve = 64 << 10;  // For one more level, and the kernels that it runs.

// The lowest address of this thread's stack, or 0 if that is not known.
uintptr_t StackEnd() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* end = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &end, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(end);
}

}  // namespace

void RequireStackRoom() {
  thread_local const uintptr_t end = StackEnd();
  // On a coroutine's own stack the difference is huge or wraps round, and so passes.
  const uintptr_t room = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - end;
  Require(room >= kReserve, "subgraphs are nested too deeply for this thread's stack");
}

}  // namespace mxnet
