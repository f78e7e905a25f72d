// Parts of the library that need large dependencies are shared libraries of their own, beside
// libmxnet.so or in the folder MXWEAVE_PLUGIN_PATH. Each is loaded on first use, so that other
// programs start quickly without it.
#pragma once

#include <string_view>

// A plugin's one export: a function of this name that returns its implementation of an interface.
#define MXWEAVE_PLUGIN extern "C" [[gnu::visibility("default")]] const void* MxweavePlugin()

namespace mxnet {

struct Plugin {
  std::string_view name;     // Of libmxnet_NAME.so.
  std::string_view purpose;  // For errors, such as "decoding images".
  std::string_view option;   // The CMake option that builds it.
};

// Whether this build has it. Loads nothing.
bool IsBuilt(const Plugin& plugin);

// What its export returns. It is never unloaded, so keep the result in a static variable.
const void* Load(const Plugin& plugin);

constexpr Plugin kOpenCvPlugin = {"opencv", "decoding and resizing images", "MXWEAVE_OPENCV"};
constexpr Plugin kCurlPlugin = {"curl", "reaching s3:// and http(s):// addresses", "MXWEAVE_CURL"};
constexpr Plugin kMpiPlugin = {"mpi", "training in several processes", "MXWEAVE_MPI"};
constexpr Plugin kCudaPlugin = {"cuda", "computing on a GPU", "MXWEAVE_CUDA"};
constexpr Plugin kNcclPlugin = {"nccl", "collectives between GPUs", "MXWEAVE_NCCL"};

}  // namespace mxnet
