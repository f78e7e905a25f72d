// Float32 matrix products on the panel kernel, whose operands may be strided parts of arrays.
#pragma once

#include <cstdint>
#include <span>

#include "kernel/cpu/iterator.h"
#include "kernel/cpu/tiled/epilogue.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// Strides and offsets count elements.
struct StridedMatrices {
  float* data;
  int64_t row_stride;
  int64_t column_stride = 1;
  std::span<const int64_t> offsets = {};  // Of each matrix in a batch.

  float* matrix(int64_t index) const { return offsets.empty() ? data : data + offsets[index]; }
};

// result = activation(epilogue(factor * left * right)). No size is 0.
struct StridedProduct {
  int64_t batch = 1;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  StridedMatrices left;
  StridedMatrices right;
  StridedMatrices result;         // Its rows are contiguous.
  const float* packed = nullptr;  // The one right matrix, from PackRight, if it is at hand.
  float factor = 1;
  Epilogue epilogue = {};  // For a batch of one. It has no scale.
  InnerLoop activation = nullptr;
};

// `packed` has room for `depth` rows of Panels::padded_columns().
void PackRight(const StridedProduct& product, float* packed);

void MultiplyStrided(const StridedProduct& product, Scratch scratch);

}  // namespace mxnet::cpu
