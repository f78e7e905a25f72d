// Copies of weights in the layouts that primitives want. Only the sources in this folder include
// this.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "kernel/packed_weights.h"

namespace mxnet::onednn {

// The current values of a cacheable weight, which is laid out as `plain`, in the layout `packed`.
inline PackedCopy PackedWeight(const NDArray& weight, dnnl::memory::desc plain,
                               dnnl::memory::desc packed, FunctionRef<PackedCopy()> pack) {
  CacheKey layout;
  for (const auto& blob : {plain.get_blob(), packed.get_blob()}) {
    layout << std::string_view(reinterpret_cast<const char*>(blob.data()), blob.size());
  }
  return mxnet::PackedWeight({weight, true}, layout, pack);
}

}  // namespace mxnet::onednn
