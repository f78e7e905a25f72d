#pragma once

#include <nanobind/nanobind.h>

namespace mxnet::python {

// Gives up a reference, from any thread. The last user of an array's memory may be one that must
// never wait for the GIL, so its owner is put aside, for the interpreter to release when it can.
void Retire(PyObject* owner);
// Needs the GIL. The interpreter does this by itself only on its main thread.
void ReleaseRetired();

void BindDLPack(nanobind::module_& module);

}  // namespace mxnet::python
