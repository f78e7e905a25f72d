// For a source file that Highway compiles once for each instruction set. Include this first, then
// define HWY_TARGET_INCLUDE and include <hwy/foreach_target.h>.
#pragma once

#include <type_traits>

#include "kernel/cpu/vectorize.h"

// Besides the baseline, only the targets that ActiveIsa can name.
#define HWY_DISABLED_TARGETS (~(HWY_BASELINE_TARGETS | HWY_AVX2 | HWY_AVX3))

// The address of the version of the function `name` for the active instruction set. Highway's own
// dispatch would not follow MXNET_MAX_CPU_ISA.
#define MXWEAVE_BEST_VERSION(name)                                             \
  ::mxnet::cpu::BestVersion(&HWY_STATIC_DISPATCH(name), HWY_CHOOSE_AVX2(name), \
                            HWY_CHOOSE_AVX3(name))

namespace mxnet::cpu {

template <class Function>
Function* BestVersion(Function* baseline, std::type_identity_t<Function*> avx2,
                      std::type_identity_t<Function*> avx512) {
  const Isa isa = ActiveIsa();
  if (isa == Isa::kAvx512 && avx512 != nullptr) return avx512;
  return isa != Isa::kBaseline && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace mxnet::cpu
