// Products with triangular matrices and with their inverses, on cuBLAS.
#include "kernel/cpu/linalg.h"
#include "kernel/cuda/libraries/matrix_batch.h"
#include "kernel/linalg_faults.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using cpu::TriangularUse;

constexpr int64_t kLargestBatchedSolve = 512;
constexpr int64_t kLargestBatchedProduct = 128;

// Gives a routine the arguments that they all start with.
template <class T>
void Apply(auto routine, std::string_view name, const TriangularUse& use, const MatrixBatch<T>& b,
           auto... rest) {
  const auto alpha = static_cast<T>(use.alpha);
  Check(routine(Cublas(), use.rightside ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, FillMode(use.lower),
                use.transpose ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, b.width(),
                b.height(), &alpha, rest...),
        name);
}

template <class T>
void RequireFullDiagonals(const MatrixBatch<T>& a) {
  const FirstFault fault;
  a.Run("FindZeroOnDiagonal", GridFor(a.count * a.rows), FindZeroArgs{a, fault.address()});
  if (const auto at = fault.Find()) linalg::FailOnZeroDiagonal(*at / a.rows, *at % a.rows);
}

template <class T>
void Solve(const TriangularUse& use, const MatrixBatch<T>& a, const MatrixBatch<T>& b) {
  if (!a.SuitsBatching(kLargestBatchedSolve)) {
    for (int64_t i = 0; i < a.count; ++i) {
      Apply(a.Pick(cublasStrsm, cublasDtrsm), "trsm", use, b, a[i], a.width(), b[i], b.width());
    }
    return;
  }
  const storage::Buffer triangles = a.Pointers();
  const storage::Buffer others = b.Pointers();
  a.ForEachGroup([&](int64_t first, int count) {
    Apply(a.Pick(cublasStrsmBatched, cublasDtrsmBatched), "trsmBatched", use, b,
          triangles.data<T*>() + first, a.width(), others.data<T*>() + first, b.width(), count);
  });
}

void TriangularMultiply(const TriangularUse& use, const Tensor& triangles, const Tensor& others) {
  if (use.alpha == 0) {  // As in BLAS, not even a NaN counts.
    gpu::Zero(others.address, others.bytes());
    return;
  }
  WithMatrices(triangles, [&]<class T>(const MatrixBatch<T>& a) {
    const MatrixBatch<T> b(others);
    if (a.SuitsBatching(kLargestBatchedProduct)) {
      storage::Buffer room;
      b.Run("MultiplyTriangles",
            TriangularProductArgs{a.data, CopyInto(room, others).address, b, use.transpose,
                                  use.rightside, use.lower, use.alpha});
      return;
    }
    for (int64_t i = 0; i < a.count; ++i) {
      Apply(a.Pick(cublasStrmm, cublasDtrmm), "trmm", use, b, a[i], a.width(), b[i], b.width(),
            b[i], b.width());
    }
  });
}

void TriangularSolve(const TriangularUse& use, const Tensor& triangles, const Tensor& others) {
  WithMatrices(triangles, [&]<class T>(const MatrixBatch<T>& a) {
    RequireFullDiagonals(a);
    Solve(use, a, MatrixBatch<T>(others));
  });
}

// By two solutions, which unlike potri can be batched.
void InvertFromCholesky(bool lower, const Tensor& matrices) {
  WithMatrices(matrices, [&]<class T>(const MatrixBatch<T>& a) {
    RequireFullDiagonals(a);
    storage::Buffer room;
    const MatrixBatch<T> factors(CopyInto(room, matrices));
    a.Run("SetIdentity", Matrices(a));
    Solve({.transpose = !lower, .lower = lower}, factors, a);
    Solve({.transpose = lower, .lower = lower}, factors, a);
    a.Run("FinishTriangle", FinishTriangleArgs{a, lower, /*mirrors=*/true, nullptr});
  });
}

const Counterpart kMultiply(cpu::TriangularMultiply, TriangularMultiply);
const Counterpart kSolve(cpu::TriangularSolve, TriangularSolve);
const Counterpart kInvert(cpu::InvertFromCholesky, InvertFromCholesky);

}  // namespace
}  // namespace mxnet::cuda
