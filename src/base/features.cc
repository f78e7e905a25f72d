#include "base/features.h"

namespace mxnet {

std::vector<std::pair<std::string_view, bool>> BuildFeatures() {
  std::vector<std::pair<std::string_view, bool>> features = {
      {"MKLDNN", MXWEAVE_ONEDNN != 0},
      {"OPENMP", true},
      {"BLAS_OPEN", true},
      {"INT64_TENSOR_SIZE", true},
  };
  // The CPU_ names are instruction sets that a build requires. Ours picks them at run time.
  for (const std::string_view absent :
       {"CUDA",           "CUDNN",      "NCCL",     "CUDA_RTC",     "TENSORRT",
        "CPU_SSE",        "CPU_SSE2",   "CPU_SSE3", "CPU_SSE4_1",   "CPU_SSE4_2",
        "CPU_SSE4A",      "CPU_AVX",    "CPU_AVX2", "SSE",          "F16C",
        "JEMALLOC",       "BLAS_ATLAS", "BLAS_MKL", "BLAS_APPLE",   "LAPACK",
        "OPENCV",         "CAFFE",      "PROFILER", "DIST_KVSTORE", "CXX14",
        "SIGNAL_HANDLER", "DEBUG",      "TVM_OP"}) {
    features.emplace_back(absent, false);
  }
  return features;
}

}  // namespace mxnet
