#pragma once

#include <nanobind/nanobind.h>

namespace mxnet::python {

// Adds `_core.regions`: what recomputation and split parameters need of the tape and of memory.
void BindRegions(nanobind::module_& parent);

}  // namespace mxnet::python
