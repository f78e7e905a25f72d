#include "kernel/cpu/matmul.h"

#include <cblas.h>

#include <algorithm>
#include <limits>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/blas_caller.h"

namespace mxnet::cpu {
namespace {

// A vector unit does about this many multiply-adds in the time of one simple operation.
constexpr int64_t kProductsPerOperation = 16;

blasint BlasSize(int64_t size) {
  Require(size <= std::numeric_limits<blasint>::max(), "a matrix has an axis of size ", size,
          "; the BLAS library takes at most ", std::numeric_limits<blasint>::max());
  return static_cast<blasint>(size);
}

template <class T>
void SerialGemm(MatrixView<const T> left, MatrixView<const T> right, MatrixView<T> result,
                bool accumulate) {
  const BlasCaller caller;
  const auto order = [&](const MatrixView<const T>& matrix) {
    return matrix.column_major == result.column_major ? CblasNoTrans : CblasTrans;
  };
  const auto call = [&](auto gemm) {
    gemm(result.column_major ? CblasColMajor : CblasRowMajor, order(left), order(right),
         BlasSize(result.rows), BlasSize(result.columns), BlasSize(left.columns), 1, left.data,
         BlasSize(left.stride), right.data, BlasSize(right.stride), accumulate ? 1 : 0, result.data,
         BlasSize(result.stride));
  };
  if constexpr (std::is_same_v<T, float>) {
    const FlushDenormals flush;
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
}

template <class T>
MatrixView<T> DenseMatrix(T* batch, int64_t index, int64_t rows, int64_t columns, bool transposed) {
  return {batch + (index * rows * columns), rows, columns, transposed ? rows : columns, transposed};
}

}  // namespace

template <class T>
void Gemm(MatrixView<const T> left, MatrixView<const T> right, MatrixView<T> result,
          bool accumulate) {
  if (result.rows == 0 || result.columns == 0) return;
  if (left.columns == 0) {  // BLAS would refuse a stride of 0.
    const MatrixView<T> lines = result.column_major ? result.Transposed() : result;
    for (int64_t i = 0; i < lines.rows && !accumulate; ++i) {
      std::fill_n(lines.data + (i * lines.stride), lines.columns, T{0});
    }
    return;
  }
  const bool split_rows = result.rows >= result.columns;
  const int64_t work = std::min(result.rows, result.columns) * left.columns / kProductsPerOperation;
  ParallelFor(std::max(result.rows, result.columns), work + 1, [&](int64_t begin, int64_t end) {
    if (split_rows) {
      SerialGemm(left.Rows(begin, end), right, result.Rows(begin, end), accumulate);
    } else {
      SerialGemm(left, right.Columns(begin, end), result.Columns(begin, end), accumulate);
    }
  });
}

template void Gemm(MatrixView<const float>, MatrixView<const float>, MatrixView<float>, bool);
template void Gemm(MatrixView<const double>, MatrixView<const double>, MatrixView<double>, bool);

void MatMul(const MatrixProduct& product, const Tensor& left, const Tensor& right,
            const Tensor* bias, const Tensor& result) {
  const int64_t rows = product.rows;
  const int64_t depth = product.depth;
  const int64_t columns = product.columns;
  DispatchReal(result.dtype, [&]<class T>(T) {
    const int64_t work = rows * columns * ((depth / kProductsPerOperation) + 1);
    ParallelFor(product.batch, work, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const MatrixView<T> target = DenseMatrix(result.data<T>(), i, rows, columns, false);
        for (int64_t row = 0; row < rows && bias != nullptr; ++row) {
          std::copy_n(bias->data<T>(), columns, target.data + (row * columns));
        }
        Gemm(DenseMatrix<const T>(left.data<T>(), i, rows, depth, product.transpose_left),
             DenseMatrix<const T>(right.data<T>(), i, depth, columns, product.transpose_right),
             target, bias != nullptr);
      }
    });
  });
}

}  // namespace mxnet::cpu
