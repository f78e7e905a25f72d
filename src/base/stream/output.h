#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/stream.h"

namespace mxnet {

// The rules that every OutputStream keeps: nothing is committed after a write that failed, and a
// forked process neither adds to its parent's file nor discards it.
class GuardedOutput : public OutputStream {
 public:
  size_t Read(void* data, size_t bytes) final;
  size_t Write(const void* data, size_t bytes) final;
  void Commit() final;

 protected:
  GuardedOutput();

  virtual void Append(std::string_view bytes) = 0;
  virtual void Finish() = 0;

  // For the destructor: whether this process has to remove what was written.
  bool must_discard() const;

 private:
  enum class State : uint8_t { kOpen, kFailed, kCommitted };

  void RequireOpen() const;

  const pid_t owner_;
  State state_ = State::kOpen;
};

}  // namespace mxnet
