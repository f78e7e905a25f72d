#include "base/features.h"

#include "base/plugin.h"

namespace mxnet {

bool HasF16c() {
#if MXWEAVE_F16C && defined(__x86_64__)
  return __builtin_cpu_supports("avx") && __builtin_cpu_supports("f16c");
#else
  return false;
#endif
}

std::vector<std::pair<std::string_view, bool>> BuildFeatures() {
  std::vector<std::pair<std::string_view, bool>> features = {
      {"MKLDNN", MXWEAVE_ONEDNN != 0},
      {"OPENCV", IsBuilt(kOpenCvPlugin)},
      {"CUDA", IsBuilt(kCudaPlugin)},
      {"CUDNN", IsBuilt(kCudaPlugin)},
      {"CUDA_RTC", IsBuilt(kCudaPlugin)},
      {"NCCL", IsBuilt(kNcclPlugin)},
      {"DIST_KVSTORE", IsBuilt(kMpiPlugin)},
      {"OPENMP", true},
      {"BLAS_OPEN", true},
      {"LAPACK", true},
      {"F16C", HasF16c()},
      {"INT64_TENSOR_SIZE", true},
  };
  // The CPU_ names are instruction sets that a build requires. Ours picks them at run time.
  for (const std::string_view absent :
       {"TENSORRT",   "CPU_SSE",    "CPU_SSE2",       "CPU_SSE3",   "CPU_SSE4_1",
        "CPU_SSE4_2", "CPU_SSE4A",  "CPU_AVX",        "CPU_AVX2",   "SSE",
        "JEMALLOC",   "BLAS_ATLAS", "BLAS_MKL",       "BLAS_APPLE", "CAFFE",
        "PROFILER",   "CXX14",      "SIGNAL_HANDLER", "DEBUG",      "TVM_OP"}) {
    features.emplace_back(absent, false);
  }
  return features;
}

}  // namespace mxnet
