// Turns the parts of a sparse array, as a file holds them, into a well-formed array.
#pragma once

#include <cstdint>

#include "ndarray/sparse.h"

namespace mxnet {

// What to do about indices that are out of order. MXNet saves them without a check.
enum class IndexOrder : uint8_t { kRequire, kSort };

// Stores `parts` in a new array that nothing else has yet, or throws, naming the first fault.
// The indices may be of any integer type.
void StoreFromFile(const NDArray& array, SparseParts parts, IndexOrder order);

}  // namespace mxnet
