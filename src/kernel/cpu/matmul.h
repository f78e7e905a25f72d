// Matrix products of float32 and float64, on OpenBLAS.
#pragma once

#include <cstdint>

#include "kernel/matrix.h"
#include "ndarray/tensor.h"

namespace mxnet::cpu {

// Borrowed memory in which either the rows or the columns are contiguous.
template <class T>
struct MatrixView {
  T* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;  // From one contiguous row, or column, to the next.
  bool column_major = false;

  MatrixView Transposed() const { return {data, columns, rows, stride, !column_major}; }
  MatrixView Rows(int64_t begin, int64_t end) const {
    return {data + (begin * (column_major ? 1 : stride)), end - begin, columns, stride,
            column_major};
  }
  MatrixView Columns(int64_t begin, int64_t end) const {
    return Transposed().Rows(begin, end).Transposed();
  }
  MatrixView<const T> AsConst() const { return {data, rows, columns, stride, column_major}; }
};

// result = left * right, or result += left * right. T is float or double.
template <class T>
void Gemm(MatrixView<const T> left, MatrixView<const T> right, MatrixView<T> result,
          bool accumulate);

// `bias` is null, or is added to every row.
void MatMul(const MatrixProduct& product, const Tensor& left, const Tensor& right,
            const Tensor* bias, const Tensor& result);

}  // namespace mxnet::cpu
