// LAPACK is column-major, so it sees the transpose of each matrix: our lower triangle is its upper
// one, and our LQ is its QR.
#include "kernel/cpu/linalg.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/blas_caller.h"
#include "kernel/linalg_faults.h"

// We use no complex routine, and without this the header includes C's <complex.h>.
#define LAPACK_COMPLEX_STRUCTURE
#define HAVE_LAPACK_CONFIG_H
#include <lapack.h>

namespace mxnet::cpu {
namespace {

// The routine for the type T that is in scope. Those of lapack.h are macros themselves.
#define MXWEAVE_LAPACK(routine, ...)        \
  if constexpr (std::is_same_v<T, float>) { \
    LAPACK_s##routine(__VA_ARGS__);         \
  } else {                                  \
    LAPACK_d##routine(__VA_ARGS__);         \
  }

lapack_int LapackSize(int64_t size) {
  Require(size <= std::numeric_limits<lapack_int>::max(), "the matrix needs a size of ", size,
          "; LAPACK takes at most ", std::numeric_limits<lapack_int>::max());
  return static_cast<lapack_int>(size);
}

template <class T>
struct Matrix {
  T* data;
  lapack_int rows;
  lapack_int columns;
  int64_t index;  // In the batch.

  T& operator()(int64_t row, int64_t column) const { return data[(row * columns) + column]; }
  std::span<T> elements() const { return {data, static_cast<size_t>(rows) * columns}; }
};

template <class T>
Matrix<T> MatrixOf(const Tensor& batch, int64_t index) {
  const int64_t rows = batch.shape[batch.shape.rank() - 2];
  const int64_t columns = batch.shape[batch.shape.rank() - 1];
  return {batch.data<T>() + (index * rows * columns), LapackSize(rows), LapackSize(columns), index};
}

// Calls `body(Matrix<T>)` for each matrix.
template <class Body>
void ForEachMatrix(const Tensor& batch, const Body& body) {
  const int rank = batch.shape.rank();
  const int64_t work = batch.shape.Size(rank - 2, rank) * batch.shape[rank - 2];
  DispatchReal(batch.dtype, [&]<class T>(T) {
    ParallelFor(batch.shape.Size(0, rank - 2), work + 100, [&](int64_t begin, int64_t end) {
      const BlasCaller caller;
      for (int64_t i = begin; i < end; ++i) body(MatrixOf<T>(batch, i));
    });
  });
}

// Runs `routine(work, size)` twice: first to ask how much room it wants.
template <class T, class Routine>
void WithWorkspace(const Routine& routine) {
  T wanted = 0;
  lapack_int size = -1;
  routine(&wanted, &size);
  // A float32 may have rounded the size down.
  const T enough = std::nextafter(wanted, std::numeric_limits<T>::max());
  size = LapackSize(std::max<int64_t>(static_cast<int64_t>(enough), 1));
  std::vector<T> work(size);
  routine(work.data(), &size);
}

const char* Triangle(bool lower) { return lower ? "U" : "L"; }

template <class T>
void RequireFullDiagonal(Matrix<T> triangular) {
  for (int64_t i = 0; i < triangular.rows; ++i) {
    if (triangular(i, i) == 0) linalg::FailOnZeroDiagonal(triangular.index, i);
  }
}

template <class T, class Routine>
void ApplyTriangular(Routine routine, const TriangularUse& use, Matrix<T> a, Matrix<T> b) {
  routine(CblasRowMajor, use.rightside ? CblasRight : CblasLeft,
          use.lower ? CblasLower : CblasUpper, use.transpose ? CblasTrans : CblasNoTrans,
          CblasNonUnit, b.rows, b.columns, static_cast<T>(use.alpha), a.data, a.columns, b.data,
          b.columns);
}

template <class T>
auto Pick(auto for_float, auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// Sets the triangle opposite to the given one: to its mirror image, or to zeros.
template <class T>
void SetOtherTriangle(Matrix<T> a, bool lower, bool mirrors) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < i; ++j) {
      const T given = lower ? a(i, j) : a(j, i);
      (lower ? a(j, i) : a(i, j)) = mirrors ? given : 0;
    }
  }
}

// Returns whether every pivot is nonzero.
template <class T>
bool FactorLu(Matrix<T> a, std::vector<lapack_int>& pivots) {
  pivots.resize(a.rows);
  lapack_int info = 0;
  if (a.rows > 0) {
    MXWEAVE_LAPACK(getrf, &a.rows, &a.rows, a.data, &a.rows, pivots.data(), &info)
  }
  return info == 0;
}

// Numbers whose product is the determinant.
template <class T>
std::vector<double> DeterminantFactors(Matrix<T> a) {
  std::vector<T> copy(a.elements().begin(), a.elements().end());
  a.data = copy.data();
  std::vector<lapack_int> pivots;
  if (!FactorLu(a, pivots)) return {0};
  std::vector<double> factors(a.rows);
  for (int64_t i = 0; i < a.rows; ++i) factors[i] = pivots[i] == i + 1 ? a(i, i) : -a(i, i);
  return factors;
}

template <class T>
void RequireFinite(Matrix<T> a) {
  if (!std::ranges::all_of(a.elements(), [](T value) { return std::isfinite(value); })) {
    linalg::FailOnNonFinite(a.index);
  }
}

// Returns whether the row had to be negated.
template <class T>
bool MakeLargestPositive(Matrix<T> a, int64_t row) {
  const std::span<T> vector = a.elements().subspan(row * a.columns, a.columns);
  if (*std::ranges::max_element(vector, {}, [](T value) { return std::abs(value); }) > 0) {
    return false;
  }
  for (T& value : vector) value = -value;
  return true;
}

template <class T>
std::vector<T> ColumnsOf(Matrix<T> a) {
  std::vector<T> columns(a.elements().size());
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) columns[(j * a.rows) + i] = a(i, j);
  }
  return columns;
}

template <class T>
void SetColumns(Matrix<T> a, const std::vector<T>& columns) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) a(i, j) = columns[(j * a.rows) + i];
  }
}

}  // namespace

void TriangularMultiply(const TriangularUse& use, const Tensor& a, const Tensor& b) {
  ForEachMatrix(b, [&]<class T>(Matrix<T> matrix) {
    ApplyTriangular(Pick<T>(cblas_strmm, cblas_dtrmm), use, MatrixOf<T>(a, matrix.index), matrix);
  });
}

void TriangularSolve(const TriangularUse& use, const Tensor& a, const Tensor& b) {
  ForEachMatrix(b, [&]<class T>(Matrix<T> matrix) {
    const Matrix<T> triangular = MatrixOf<T>(a, matrix.index);
    RequireFullDiagonal(triangular);
    ApplyTriangular(Pick<T>(cblas_strsm, cblas_dtrsm), use, triangular, matrix);
  });
}

void Cholesky(bool lower, const Tensor& a) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    lapack_int info = 0;
    MXWEAVE_LAPACK(potrf, Triangle(lower), &matrix.rows, matrix.data, &matrix.rows, &info)
    if (info != 0) linalg::FailOnMinor(matrix.index, info);
    SetOtherTriangle(matrix, lower, /*mirrors=*/false);
  });
}

void InvertFromCholesky(bool lower, const Tensor& a) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    RequireFullDiagonal(matrix);
    lapack_int info = 0;
    MXWEAVE_LAPACK(potri, Triangle(lower), &matrix.rows, matrix.data, &matrix.rows, &info)
    SetOtherTriangle(matrix, lower, /*mirrors=*/true);
  });
}

void Invert(IfSingular rule, const Tensor& a) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    std::vector<lapack_int> pivots;
    if (!FactorLu(matrix, pivots)) {
      if (rule == IfSingular::kFail) linalg::FailOnSingular(matrix.index);
      std::ranges::fill(matrix.elements(), 0);
      return;
    }
    WithWorkspace<T>([&](T* work, const lapack_int* size) {
      lapack_int info = 0;
      MXWEAVE_LAPACK(getri, &matrix.rows, matrix.data, &matrix.rows, pivots.data(), work, size,
                     &info)
    });
  });
}

void Determinant(const Tensor& a, const Tensor& determinants) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    // The exponent is kept apart, so that only the result can overflow.
    double fraction = 1;
    int exponent = 0;
    for (const double factor : DeterminantFactors(matrix)) {
      int shift = 0;
      fraction = std::frexp(fraction * factor, &shift);
      exponent += shift;
    }
    determinants.data<T>()[matrix.index] = static_cast<T>(std::ldexp(fraction, exponent));
  });
}

void LogDeterminant(const Tensor& a, const Tensor& signs, const Tensor& logarithms) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    double sign = 1;
    double logarithm = 0;
    for (const double factor : DeterminantFactors(matrix)) {
      sign *= factor == 0 || std::isnan(factor) ? factor : std::copysign(1, factor);
      logarithm += std::log(std::abs(factor));
    }
    signs.data<T>()[matrix.index] = static_cast<T>(sign);
    logarithms.data<T>()[matrix.index] = static_cast<T>(logarithm);
  });
}

void FactorLq(const Tensor& a, const Tensor& l) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    const lapack_int rank = matrix.rows;
    const lapack_int length = matrix.columns;
    std::vector<T> scales(rank);
    lapack_int info = 0;
    WithWorkspace<T>([&](T* work, const lapack_int* size) {
      MXWEAVE_LAPACK(geqrf, &length, &rank, matrix.data, &length, scales.data(), work, size, &info)
    });
    const Matrix<T> lower = MatrixOf<T>(l, matrix.index);
    for (int64_t i = 0; i < rank; ++i) {
      for (int64_t j = 0; j < rank; ++j) lower(i, j) = j <= i ? matrix(i, j) : 0;
    }
    WithWorkspace<T>([&](T* work, const lapack_int* size) {
      MXWEAVE_LAPACK(orgqr, &length, &rank, &rank, matrix.data, &length, scales.data(), work, size,
                     &info)
    });
  });
}

void SymmetricEigen(const Tensor& a, const Tensor& eigenvalues) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    const int64_t order = matrix.rows;
    SetOtherTriangle(matrix, /*lower=*/true, /*mirrors=*/false);
    RequireFinite(matrix);
    LapackSize(2 * (order + 2) * (order + 2));  // The routine counts its workspace in its integers.
    const lapack_int num_integers = LapackSize(3 + (5 * order));
    std::vector<lapack_int> integers(num_integers);
    T* values = eigenvalues.data<T>() + (matrix.index * order);
    lapack_int info = 0;
    WithWorkspace<T>([&](T* work, const lapack_int* size) {
      MXWEAVE_LAPACK(syevd, "V", Triangle(true), &matrix.rows, matrix.data, &matrix.rows, values,
                     work, size, integers.data(), &num_integers, &info)
    });
    if (info != 0) linalg::FailToConverge(matrix.index);
    for (int64_t i = 0; i < order; ++i) MakeLargestPositive(matrix, i);
  });
}

void Solve(const Tensor& a, const Tensor& b, const Tensor& x) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    const Matrix<T> sides = MatrixOf<T>(b, matrix.index);
    std::vector<T> factors = ColumnsOf(matrix);
    std::vector<T> solution = ColumnsOf(sides);
    std::vector<lapack_int> pivots(matrix.rows);
    lapack_int info = 0;
    MXWEAVE_LAPACK(gesv, &matrix.rows, &sides.columns, factors.data(), &matrix.rows, pivots.data(),
                   solution.data(), &matrix.rows, &info)
    if (info != 0) linalg::FailOnSingular(matrix.index);
    SetColumns(MatrixOf<T>(x, matrix.index), solution);
  });
}

void FactorSingular(const Tensor& a, const Tensor& u, const Tensor& s, const Tensor& v) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    RequireFinite(matrix);
    const Matrix<T> left = MatrixOf<T>(u, matrix.index);
    const Matrix<T> right = MatrixOf<T>(v, matrix.index);
    const int64_t rank = right.rows;
    LapackSize(4 * (rank + 2) * (rank + 2));  // The routine counts its workspace in its integers.
    std::vector<T> copy(matrix.elements().begin(), matrix.elements().end());
    std::vector<lapack_int> integers(8 * rank);
    T* values = s.data<T>() + (matrix.index * rank);
    lapack_int info = 0;
    WithWorkspace<T>([&](T* work, const lapack_int* size) {
      MXWEAVE_LAPACK(gesdd, "S", &matrix.columns, &matrix.rows, copy.data(), &matrix.columns,
                     values, right.data, &right.columns, left.data, &left.columns, work, size,
                     integers.data(), &info)
    });
    if (info != 0) linalg::FailToConverge(matrix.index);
    for (int64_t i = 0; i < rank; ++i) {
      if (!MakeLargestPositive(right, i)) continue;
      for (int64_t row = 0; row < left.rows; ++row) left(row, i) = -left(row, i);
    }
  });
}

void RealEigen(const Tensor& a, const Tensor& eigenvalues, const Tensor& eigenvectors) {
  ForEachMatrix(a, [&]<class T>(Matrix<T> matrix) {
    RequireFinite(matrix);
    const lapack_int order = matrix.rows;
    std::vector<T> columns = ColumnsOf(matrix);
    std::vector<T> vectors(columns.size());
    std::vector<T> imaginary(order);
    T* values = eigenvalues.data<T>() + (matrix.index * order);
    lapack_int info = 0;
    WithWorkspace<T>([&](T* work, const lapack_int* size) {
      MXWEAVE_LAPACK(geev, "N", "V", &order, columns.data(), &order, values, imaginary.data(),
                     nullptr, &order, vectors.data(), &order, work, size, &info)
    });
    if (info != 0) linalg::FailToConverge(matrix.index);
    // Rounding can split a repeated eigenvalue into a complex pair. The real and the imaginary part
    // of their eigenvector are then both eigenvectors.
    const T noise = order * std::numeric_limits<T>::epsilon() *
                    Pick<T>(cblas_snrm2, cblas_dnrm2)(order, values, 1);
    for (int64_t i = 0; i < order; ++i) {
      if (imaginary[i] == 0) continue;
      Require(std::abs(imaginary[i]) <= noise, "matrix ", matrix.index,
              " has complex eigenvalues, and no dtype holds those");
      const std::span<T> vector(&vectors[i * order], order);
      const T length = Pick<T>(cblas_snrm2, cblas_dnrm2)(order, vector.data(), 1);
      for (T& value : vector) value /= length;
    }
    SetColumns(MatrixOf<T>(eigenvectors, matrix.index), vectors);
  });
}

}  // namespace mxnet::cpu
