#include "kernel/cpu/vectorize.h"

#include <algorithm>

#include "base/settings.h"

namespace mxnet::cpu {
namespace {

Isa SupportedIsa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("x86-64-v4")) return Isa::kAvx512;
  if (__builtin_cpu_supports("x86-64-v3")) return Isa::kAvx2;
#endif
  return Isa::kBaseline;
}

}  // namespace

Isa ActiveIsa() {
  static const Isa kSupported = SupportedIsa();
  return std::min(kSupported, static_cast<Isa>(GetSetting(Setting::kMaxCpuIsa)));
}

}  // namespace mxnet::cpu
