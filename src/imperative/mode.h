// The switches that the scopes of autograd and mixed precision turn. Each thread has its own.
#pragma once

#include <utility>

namespace mxnet {

struct CastPolicy;

// Which conversions mixed precision makes. By default none, so the library's own scopes compute in
// the dtypes that they are given.
struct Casts {
  const CastPolicy* policy = nullptr;
  bool follows_process = false;  // As a thread does outside any scope.
};

struct Mode {
  bool is_recording = false;
  bool is_training = false;
  Casts casts = {};
};

Mode& ThreadMode();

class ModeScope {
 public:
  explicit ModeScope(Mode mode) : before_(std::exchange(ThreadMode(), mode)) {}
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope() { ThreadMode() = before_; }

 private:
  Mode before_;
};

}  // namespace mxnet
