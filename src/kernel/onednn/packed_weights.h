// Copies of weights in the layouts that primitives want. Only the sources in this folder include
// this.
#pragma once

#include <memory>

#include <oneapi/dnnl/dnnl.hpp>

#include "base/function_ref.h"
#include "ndarray/ndarray.h"
#include "storage/buffer.h"

namespace mxnet::onednn {

using PackedCopy = std::shared_ptr<const storage::Buffer>;

// The current values of `weight`, which is laid out as `plain`, in the layout `packed`. Calls
// `pack` unless it has such a copy. The chunk must be versioned, and held by the running operation.
PackedCopy PackedWeight(const NDArray& weight, const dnnl::memory::desc& plain,
                        const dnnl::memory::desc& packed, FunctionRef<PackedCopy()> pack);

}  // namespace mxnet::onednn
