// The two switches that autograd's scopes turn. Each thread has its own.
#pragma once

#include <utility>

namespace mxnet {

struct Mode {
  bool is_recording = false;
  bool is_training = false;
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
