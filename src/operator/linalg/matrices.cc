#include "operator/linalg/matrices.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include "operator/tensor/axes.h"

namespace mxnet::linalg {
namespace {

Value CallTriangular(std::string_view name, Value a, Value b, const cpu::TriangularUse& use) {
  return Call(name, {a, b},
              {{"transpose", use.transpose},
               {"rightside", use.rightside},
               {"lower", use.lower},
               {"alpha", use.alpha}});
}

Value KeptTriangle(Value matrices, const Attrs& which) {
  return Call("_linalg_maketrian", {Call("_linalg_extracttrian", {matrices}, which)}, which);
}

int64_t CubicWork(const Signature& signature) {
  const Shape& last = signature.inputs.back().shape;
  const Shape& first = signature.inputs.front().shape;
  return last.size() * (first[first.rank() - 2] + 1);
}

// NVIDIA's routines count elements and workspace in 32 bits, and some want several matrices' worth.
bool HasSmallMatrices(const Signature& call) {
  return std::ranges::all_of(call.inputs, [](const ArraySpec& input) {
    return input.shape.Size(input.shape.rank() - 2, input.shape.rank()) <= INT_MAX / 4;
  });
}

}  // namespace

Batch::Batch(const ShapeInference& shapes, int64_t row_axis) {
  const auto learn = [&](const Shape& operand) {
    if (!operand.has_rank()) return;
    if (!shape_.has_rank()) {
      Require(operand.rank() >= 2, "got the shape ", operand, "; expected 2 or more axes");
      row_axis_ = NormalizeAxis(row_axis, operand.rank());
      Require(row_axis_ != operand.rank() - 1, "axis ", row_axis, " of shape ", operand,
              " is that of the columns, so it cannot hold the rows");
      shape_ = Shape::OfRank(operand.rank());
    }
    Require(operand.rank() == shape_.rank(), "got the shape ", operand, "; expected ",
            shape_.rank(), " axes, as in the first input");
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      shape_[axis] = FirstKnown({shape_[axis], operand[axis]});
    }
  };
  for (int i = 0; i < shapes.num_inputs(); ++i) learn(shapes.input(i));
  learn(shapes.output());
}

int64_t Batch::rows(const Shape& operand, bool transposed) const {
  return operand.has_rank() ? operand[transposed ? shape_.rank() - 1 : row_axis_] : kUnknownDim;
}

Shape Batch::Matrices(int64_t rows, int64_t columns, bool transposed) const {
  if (transposed) std::swap(rows, columns);
  return WithSize(WithSize(shape_, row_axis_, rows), shape_.rank() - 1, columns);
}

int64_t FirstKnown(std::initializer_list<int64_t> sizes) {
  const auto* known = std::ranges::find_if(sizes, [](int64_t size) { return size != kUnknownDim; });
  return known != sizes.end() ? *known : kUnknownDim;
}

int64_t InferSquareInput(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  const int rank = input.rank();
  if (!input.has_rank()) return kUnknownDim;
  Require(rank >= 2, "got the shape ", input, "; expected 2 or more axes");
  const int64_t order = FirstKnown({input[rank - 2], input[rank - 1]});
  Require(input[rank - 1] == kUnknownDim || input[rank - 1] == order, "got the shape ", input,
          "; expected square matrices");
  shapes.SetInput(0, Spliced(input, rank - 2, rank, {order, order}));
  return order;
}

void InferSquareToSquare(ShapeInference& shapes) {
  shapes.SetInput(0, shapes.output());
  InferSquareInput(shapes);
  shapes.SetOutput(0, shapes.input(0));
}

void InferSquareToNumber(ShapeInference& shapes) {
  InferSquareInput(shapes);
  const Shape& input = shapes.input(0);
  for (int i = 0; i < shapes.num_outputs() && input.has_rank(); ++i) {
    shapes.SetOutput(i, AtLeastOneAxis(DimsOf(input, 0, input.rank() - 2)));
  }
}

OpDefinition OnHostLapack(OpDefinition definition, FCompute compute) {
  return definition.InferType(SameFloatTypes)
      .Compute(compute)
      .WidenHalves()
      .Work(CubicWork)
      .MixedPrecision(Precision::kSingle);
}

OpDefinition OnLapack(OpDefinition definition, FCompute compute, FAccepts waits) {
  return OnHostLapack(definition, compute).Portable({.accepts = HasSmallMatrices, .waits = waits});
}

Value Product(Value a, Value b, bool transpose_a, bool transpose_b) {
  const int rank = a.shape().rank();
  const auto stacked = [&](Value matrices) {
    const Shape& shape = matrices.shape();
    return Reshape(matrices, Spliced(shape, 0, rank - 2, {shape.Size(0, rank - 2)}));
  };
  const Value product = Call("batch_dot", {stacked(a), stacked(b)},
                             {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
  return Reshape(product, Spliced(product.shape(), 0, 1, DimsOf(a.shape(), 0, rank - 2)));
}

Value Transposed(Value matrices) {
  Dims axes(matrices.shape().rank(), 0);
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[axes.size() - 2], axes.back());
  return Transpose(matrices, axes);
}

Value Triangle(Value matrices, bool lower) { return KeptTriangle(matrices, {{"lower", lower}}); }

Value MirroredLower(Value matrices) {
  if (matrices.shape().size() == 0) return matrices;
  return Triangle(matrices, true) + Transposed(KeptTriangle(matrices, {{"offset", -1}}));
}

Value TriangularProduct(Value a, Value b, const cpu::TriangularUse& use) {
  return CallTriangular("_linalg_trmm", a, b, use);
}

Value TriangularSolution(Value a, Value b, const cpu::TriangularUse& use) {
  return CallTriangular("_linalg_trsm", a, b, use);
}

}  // namespace mxnet::linalg
