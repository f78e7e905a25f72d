// Every setting of the library, in one table. Each starts from the environment variable of its
// name.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace mxnet {

enum class Setting : uint8_t {
  kEngineType,
  kThreads,
  kBacklogOperations,
  kBacklogMegabytes,
  kPoolMegabytes,
  kMaxCpuIsa,
  kUseOneDnn,
  kUseTiledKernels,
  kUseWinograd,
  kBFloat16Kernels,
  kPrimitiveCacheSize,
  kPackedWeightMegabytes,
  kPlanCacheSize,
  kOptimizePlans,
  kRemoteRetries,
  kRemoteTimeoutSeconds,
  kImageMegapixels,
  kNpzMebibytes,
  kWarnOfStorageFallback,
  kFeatureEnsembleRowwiseAdagrad,
  kGpuPoolType,
  kGpuPoolReserve,
  kWarnOfHostDetour,
  kAllowTf32,
  kCudnnAutotune,
  kEnforceDeterminism,
  kUseCudaGraphs,
  kKernelCacheMegabytes,
  kUseNccl,
  kBucketKilobytes,
};

struct SettingInfo {
  enum class Type : uint8_t { kInteger, kFlag, kChoice };

  const char* name;
  Type type;
  std::string_view default_value;
  bool fixed_at_start;
  std::string_view meaning;
  std::span<const std::string_view> choices = {};
};

// In the order of the enum.
std::span<const SettingInfo> AllSettings();
Setting FindSetting(std::string_view name);

// A count, 0 or 1 for a flag, or the index of a choice. Cheap enough for every operator call.
int64_t GetSetting(Setting setting);
void SetSetting(Setting setting, std::string_view value);

// Changes whenever a setting does, so that caches of decisions can tell that they are stale.
uint64_t SettingsVersion();

}  // namespace mxnet
