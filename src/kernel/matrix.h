// A matrix product, as every back end is given it.
#pragma once

#include <cstdint>

namespace mxnet {

// `batch` products of a (rows, depth) matrix and a (depth, columns) one. All are dense and
// row-major, and a transposed operand is stored as its transpose.
struct MatrixProduct {
  int64_t batch = 1;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  bool transpose_left = false;
  bool transpose_right = false;
};

}  // namespace mxnet
