// Compiled kernels on the disk, in the folder MXNET_CUDA_KERNEL_CACHE or else in the user's cache.
// Processes share it. It only saves time, so nothing that goes wrong with it is an error.
#pragma once

#include <optional>
#include <string_view>

#include "kernel/cuda/jit/compiler.h"

namespace mxnet::cuda {

// `key` holds all that the binary depends on.
std::optional<Binary> FindBinary(std::string_view key);
void KeepBinary(std::string_view key, const Binary& binary);

}  // namespace mxnet::cuda
