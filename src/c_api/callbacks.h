// For functions that run a client's callbacks, which may call the API again.
#pragma once

#include <memory>
#include <utility>

#include "c_api/results.h"
#include "executor/watched_graph.h"

namespace mxnet::c_api {

// While this lives, an object that one of this thread's callbacks frees is only marked to go.
class InUse {
 public:
  explicit InUse(const void* handle) : handle_(handle), outer_(std::exchange(innermost_, this)) {}
  InUse(const InUse&) = delete;
  InUse& operator=(const InUse&) = delete;
  ~InUse() { innermost_ = outer_; }

  // As FreeHandle, for a kind of object that is ever in use.
  template <class Object>
  static int Free(void* handle, const char* function = __builtin_FUNCTION()) {
    const auto body = [&] {
      const std::shared_ptr<void> object(static_cast<Object*>(handle));
      for (InUse* use = innermost_; use != nullptr; use = use->outer_) {
        if (use->handle_ == handle) use->freed_ = object;
      }
    };
    return Guard(body, function);
  }

 private:
  static inline thread_local InUse* innermost_ = nullptr;

  const void* handle_;
  InUse* outer_;
  mutable std::shared_ptr<void> freed_;
};

inline Watcher WatcherOf(void (*callback)(const char*, NDArrayHandle, void*), void* context) {
  return [=](const std::string& name, const NDArray& array) {
    callback(name.c_str(), NewHandle(array), context);
  };
}

}  // namespace mxnet::c_api
