// A csr matrix times a dense one, by cuSPARSE's generic interface.
#pragma once

#include <cstdint>

#include "ndarray/sparse.h"

namespace mxnet::cuda {

// result = csr * dense. What is flipped is stored as its transpose. The factors have one dtype, and
// the result its compute type.
struct CsrProduct {
  SparseParts csr;
  int64_t csr_columns;  // As it is stored.
  bool is_csr_flipped;
  const void* dense;
  bool is_dense_flipped;
  int64_t width;  // Of the dense factor and the result.
  void* result;
  bool is_result_flipped;

  int64_t csr_rows() const { return csr.indptr.size() - 1; }
  int64_t rows() const { return is_csr_flipped ? csr_columns : csr_rows(); }
  int64_t depth() const { return is_csr_flipped ? csr_rows() : csr_columns; }
};

// Adds the product to the result, in an order that may differ between runs. The csr matrix must
// store something, and must not be flipped if the width is 1. Returns false if the library
// declines, or is known to get such a call wrong.
bool AddProductByCusparse(const CsrProduct& product);

}  // namespace mxnet::cuda
