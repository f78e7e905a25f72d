// The loops of kernel/cpu/sparse/units.h on a GPU, and what other sparse kernels build on.
#pragma once

#include <cstdint>

#include "kernel/cpu/sparse/units.h"
#include "kernel/cuda/device/sparse_units.cuh"

namespace mxnet::cuda {

using cpu::DataOf;

Pattern PatternOf(const SparseParts& parts);

// The place in `stored` of each unit of `wanted`, or -1. If `stored` has one row, such as a
// row_sparse array's, then the indices of `wanted` may be in any order.
NDArray Locate(const Pattern& wanted, const Pattern& stored);
NDArray RowsOfElements(const SparseParts& csr);

// Sets `target` to the units of `source` at `places`, with zeros for -1.
void GatherInto(const Tensor& source, const NDArray& places, const Tensor& target);
// The same for single elements.
NDArray GatherElements(const NDArray& source, const NDArray& places);

}  // namespace mxnet::cuda
