#include "base/stream/output.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace mxnet {
namespace {

// getpid is a system call, and most writes are of a few bytes.
pid_t ThisProcess() {
  static std::atomic<pid_t> id = [] {
    pthread_atfork(nullptr, nullptr, [] { id = getpid(); });
    return getpid();
  }();
  return id.load(std::memory_order_relaxed);
}

}  // namespace

GuardedOutput::GuardedOutput() : owner_(ThisProcess()) {}

size_t GuardedOutput::Read(void* /*data*/, size_t /*bytes*/) {
  Fail("cannot read: the file is open for writing");
}

size_t GuardedOutput::Write(const void* data, size_t bytes) {
  RequireOpen();
  state_ = State::kFailed;
  if (bytes > 0) Append({static_cast<const char*>(data), bytes});
  state_ = State::kOpen;
  return bytes;
}

void GuardedOutput::Commit() {
  RequireOpen();
  state_ = State::kFailed;
  Finish();
  state_ = State::kCommitted;
}

bool GuardedOutput::must_discard() const {
  return state_ != State::kCommitted && owner_ == ThisProcess();
}

void GuardedOutput::RequireOpen() const {
  Require(owner_ == ThisProcess(), "cannot write: another process opened the file, before a fork");
  Require(state_ != State::kFailed, "cannot write: an earlier write failed");
  Require(state_ != State::kCommitted, "cannot write: the file is closed");
}

}  // namespace mxnet
