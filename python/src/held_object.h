#pragma once

#include <nanobind/nanobind.h>

#include <utility>

namespace mxnet::python {

// A Python object that the library owns. A call through the C API may use it, or let go of it, on a
// thread that lacks the interpreter's lock. So take that lock before any use.
class HeldObject {
 public:
  explicit HeldObject(nanobind::object object) : object_(std::move(object)) {}
  HeldObject(const HeldObject&) = delete;
  HeldObject& operator=(const HeldObject&) = delete;
  ~HeldObject() {
    const nanobind::handle object = object_.release();
    if (!nanobind::is_alive()) return;  // The interpreter has gone.
    const nanobind::gil_scoped_acquire lock;
    object.dec_ref();
  }

  const nanobind::object& operator*() const { return object_; }
  const nanobind::object* operator->() const { return &object_; }

 private:
  nanobind::object object_;
};

}  // namespace mxnet::python
