// Compiling device code with NVRTC. It needs no GPU.
#pragma once

#include <string>
#include <vector>

namespace mxnet::cuda {

struct Source {
  std::string text;  // It may include the embedded headers.
  // Kernels to find by their C++ names, such as "Fill<float>". Naming a template instantiates it.
  std::vector<std::string> kernels;
  std::vector<std::string> options = {};
};

struct Binary {
  std::string image;                 // Machine code, or PTX for a GPU that is newer than NVRTC.
  std::vector<std::string> symbols;  // For each of the source's kernels.
};

// For a compute capability such as 90. Takes the result from the disk if it can, and leaves it
// there. An error quotes the compiler's log.
Binary Compile(const Source& source, int capability);

}  // namespace mxnet::cuda
