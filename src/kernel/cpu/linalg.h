// Factorisations and triangular algebra, on LAPACK and BLAS. Every tensor is float32 or float64,
// and is a batch of matrices in its last two axes. An error names the matrix that caused it.
#pragma once

#include <cstdint>

#include "ndarray/tensor.h"

namespace mxnet::cpu {

// How a triangular matrix A meets another, B.
struct TriangularUse {
  bool transpose = false;
  bool rightside = false;  // B * A, not A * B.
  bool lower = true;
  double alpha = 1;
};

// These replace B. Only the triangle of A is read.
void TriangularMultiply(const TriangularUse& use, const Tensor& a, const Tensor& b);
void TriangularSolve(const TriangularUse& use, const Tensor& a, const Tensor& b);

// These work in place on `a`.

// Reads one triangle, and leaves the factor there and zeros in the other.
void Cholesky(bool lower, const Tensor& a);
// From a Cholesky factor to the inverse of the matrix that it is the factor of.
void InvertFromCholesky(bool lower, const Tensor& a);

enum class IfSingular : uint8_t { kFail, kZero };
void Invert(IfSingular rule, const Tensor& a);

// These leave `a` as it is.
void Determinant(const Tensor& a, const Tensor& determinants);
void LogDeterminant(const Tensor& a, const Tensor& signs, const Tensor& logarithms);

// a = l * q, where the rows of q, which replaces `a`, are orthonormal.
void FactorLq(const Tensor& a, const Tensor& l);

// Reads the lower triangle. The rows become the eigenvectors, in rising order of eigenvalue, each
// with the sign that makes its largest element positive.
void SymmetricEigen(const Tensor& a, const Tensor& eigenvalues);

// The rest leave `a` as it is, and have no counterpart on a GPU.

// a * x = b.
void Solve(const Tensor& a, const Tensor& b, const Tensor& x);
// a = u * diag(s) * v, where s falls, and the largest element of each row of v is positive.
void FactorSingular(const Tensor& a, const Tensor& u, const Tensor& s, const Tensor& v);
// The eigenvectors are columns of length 1. Complex eigenvalues are an error.
void RealEigen(const Tensor& a, const Tensor& eigenvalues, const Tensor& eigenvectors);

}  // namespace mxnet::cpu
