#pragma once

#include <string>
#include <string_view>

#include "bindings.h"

namespace mxnet::python {

// The memory of a contiguous Python object, such as a NumPy array or bytes.
class BorrowedBytes {
 public:
  BorrowedBytes(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  BorrowedBytes(const BorrowedBytes&) = delete;
  BorrowedBytes& operator=(const BorrowedBytes&) = delete;
  ~BorrowedBytes() { PyBuffer_Release(&view_); }

  char* data() const { return static_cast<char*>(view_.buf); }
  std::string_view text() const { return {data(), static_cast<size_t>(view_.len)}; }
  void RequireSizeOf(const NDArray& array) const {
    Require(view_.len == array.bytes(), "got ", view_.len, " bytes for ", array.spec());
  }

 private:
  Py_buffer view_ = {};
};

// Paths and names cross as bytes, because neither need be UTF-8.
inline std::string FromBytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace mxnet::python
