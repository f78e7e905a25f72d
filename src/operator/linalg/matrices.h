// What the linear algebra operators share. They work on batches of matrices in the last two axes.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "kernel/cpu/linalg.h"
#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet::linalg {

// The shapes of one call's operands, which all have the same batch axes.
class Batch {
 public:
  // The rows may lie along another axis than the last but one.
  explicit Batch(const ShapeInference& shapes, int64_t row_axis = -2);

  // False while no operand has a known rank. Then nothing else may be called.
  explicit operator bool() const { return shape_.has_rank(); }
  int64_t rows(const Shape& operand, bool transposed = false) const;
  int64_t columns(const Shape& operand, bool transposed = false) const {
    return rows(operand, !transposed);
  }
  Shape Matrices(int64_t rows, int64_t columns, bool transposed = false) const;

 private:
  Shape shape_;
  int row_axis_ = 0;
};

int64_t FirstKnown(std::initializer_list<int64_t> sizes);

// Makes input 0 a batch of square matrices, and returns their order, or kUnknownDim.
int64_t InferSquareInput(ShapeInference& shapes);
// The output has the shape of the input.
void InferSquareToSquare(ShapeInference& shapes);
// Every output has one number for each matrix.
void InferSquareToNumber(ShapeInference& shapes);

// Completes the definition of an operator that runs on LAPACK or BLAS, or on NVIDIA's
// counterparts. cuSOLVER may wait for the device even where we check no value.
OpDefinition OnLapack(OpDefinition definition, FCompute compute, FAccepts waits = Always);
// The same for one that has no such counterpart.
OpDefinition OnHostLapack(OpDefinition definition, FCompute compute);

Value Product(Value a, Value b, bool transpose_a = false, bool transpose_b = false);
Value Transposed(Value matrices);
// One triangle with the diagonal, and zeros in the other.
Value Triangle(Value matrices, bool lower);
// The symmetric matrices that have these lower triangles.
Value MirroredLower(Value matrices);
Value TriangularProduct(Value a, Value b, const cpu::TriangularUse& use);
Value TriangularSolution(Value a, Value b, const cpu::TriangularUse& use);

}  // namespace mxnet::linalg
