// The text of kernel/math/ and kernel/cuda/device/, which the build puts into the plugin.
#pragma once

#include <span>

namespace mxnet::cuda {

struct Header {
  const char* name;  // As an #include has it.
  const char* text;
};

std::span<const Header> EmbeddedHeaders();

}  // namespace mxnet::cuda
