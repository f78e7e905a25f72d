// The library's failures to use a file, as Python's own.
#pragma once

#include <string>

#include "base/secrets.h"
#include "base/stream.h"
#include "bindings.h"

namespace mxnet::python {

inline nb::bytes ToBytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

// Runs `body`, and raises its failure as the OSError that Python's own files would.
template <class Body>
auto OnFile(const std::string& path, const Body& body) {
  try {
    return body();
  } catch (const FileError& error) {
    const nb::object decode = nb::module_::import_("os").attr("fsdecode");
    const nb::object raised = nb::handle(PyExc_OSError)(error.code(), decode(ToBytes(error.what())),
                                                        decode(ToBytes(HideSecrets(path))));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
    throw nb::python_error();
  } catch (const Error& error) {
    Fail(path, ": ", error.what());
  }
}

}  // namespace mxnet::python
