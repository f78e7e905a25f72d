// Kernels that take 16-bit floats on a CPU, for operators whose other kernels need them widened.
#pragma once

#include <string_view>

#include "operator/op.h"

namespace mxnet {

// Returns false, having written nothing, to have the call widened. It may use scratch memory.
using FHalfKernel = bool (*)(const KernelCallEx&);

// For a KernelFamily.
void AttachHalfKernel(std::string_view op, FHalfKernel kernel);

// Whether such a kernel has run the call.
bool RunOnHalves(const KernelCallEx& call);

}  // namespace mxnet
