// Copies of weights in the layouts that kernels want. The stored weights never change.
#pragma once

#include <memory>

#include "base/function_ref.h"
#include "base/lru_cache.h"
#include "ndarray/ndarray.h"
#include "storage/buffer.h"

namespace mxnet {

struct Weight {
  const NDArray& array;
  // Whether later calls are likely to see the same values, so that a packed copy is worth keeping.
  bool is_lasting;

  bool is_cacheable() const { return is_lasting && array.chunk().is_versioned(); }
};

using PackedCopy = std::shared_ptr<const storage::Buffer>;

// The current values of a weight that the running operation holds, as `pack` lays them out.
// `layout` must tell all that `pack` depends on, apart from the values.
PackedCopy PackedWeight(Weight weight, const CacheKey& layout, FunctionRef<PackedCopy()> pack);

// Forgets the copies of a weight that is giving up its own memory.
void DropPackedCopies(const Chunk& chunk);

}  // namespace mxnet
