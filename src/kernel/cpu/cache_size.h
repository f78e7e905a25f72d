#pragma once

#include <unistd.h>

#include <cstdint>

namespace mxnet::cpu {

// Of one core. Kernels size their blocks by it.
inline int64_t Level2CacheBytes() {
  static const int64_t kReported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return kReported > 0 ? kReported : 1 << 20;  // Linux does not report it on Arm.
}

}  // namespace mxnet::cpu
