// A handle of the C API is the address of a C++ object, which Python can wrap as it is.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

namespace mxnet::python {

template <class Object>
uintptr_t AddressOf(const Object& object) {
  return reinterpret_cast<uintptr_t>(&object);
}

template <class Object>
Object* FromAddress(uintptr_t address) {
  return reinterpret_cast<Object*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The Python object that owns what is at the address: the one that does already, or a new one.
template <class Object>
nanobind::object ObjectAt(uintptr_t address) {
  return nanobind::cast(FromAddress<Object>(address), nanobind::rv_policy::take_ownership);
}

}  // namespace mxnet::python
