#pragma once

#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {

// Whether a core loads vectors at little over half the rate at which it multiplies them, as Ice
// Lake does with 512 bits. Kernels that load one for each multiply-add then lose what they save.
inline bool AreLoadsScarce() {
#ifdef __x86_64__
  return ActiveIsa() == Isa::kAvx512 && __builtin_cpu_is("intel");
#else
  return false;
#endif
}

}  // namespace mxnet::cpu
