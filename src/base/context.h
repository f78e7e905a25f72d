#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mxnet {

// The values are the codes in MXNet's files.
enum class DeviceType : int8_t { kCpu = 1, kGpu = 2, kCpuPinned = 3, kCpuShared = 5 };

// Where an array lives. CPU contexts share one memory, but stay distinct like separate devices.
struct Context {
  DeviceType type = DeviceType::kCpu;
  int32_t id = 0;

  // Reads "cpu(0)", "gpu(1)" and so on.
  static Context Parse(std::string_view text);
  static Context FromCodes(int64_t type, int64_t id);

  // The kind of processor that runs this context's kernels.
  DeviceType processor() const { return type == DeviceType::kGpu ? type : DeviceType::kCpu; }

  friend bool operator==(const Context&, const Context&) = default;
};

std::string ToString(Context context);

int NumGpus();

// Throws unless arrays can be made in `context`.
void RequireAvailable(Context context);

}  // namespace mxnet
