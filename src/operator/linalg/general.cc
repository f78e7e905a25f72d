// Solutions, singular values and eigenvalues of matrices that need not be symmetric or triangular.
#include <algorithm>

#include "operator/linalg/matrices.h"
#include "operator/tensor/axes.h"

namespace mxnet::linalg {
namespace {

// Vectors as matrices that scale the columns, or the rows, of others.
Value AsRow(Value vectors) {
  return Reshape(vectors, WithAxis(vectors.shape(), vectors.shape().rank() - 1, 1));
}
Value AsColumn(Value vectors) { return Transposed(AsRow(vectors)); }

Value ReciprocalOrZero(Value values) {
  const Value is_zero = Call("logical_not", {values});
  return (1 - is_zero) / (values + is_zero);
}

// 1 / (values[j] - values[i]). Vectors that share a value can turn into each other freely, so that
// turn adds nothing.
Value ReciprocalGaps(Value values) { return ReciprocalOrZero(AsRow(values) - AsColumn(values)); }

void InferSolutionShape(ShapeInference& shapes) {
  shapes.SetInput(1, shapes.output());
  const Batch batch(shapes);
  if (!batch) return;
  const int64_t order = FirstKnown({InferSquareInput(shapes), batch.rows(shapes.input(1))});
  shapes.SetInput(0, batch.Matrices(order, order));
  shapes.SetInput(1, batch.Matrices(order, batch.columns(shapes.input(1))));
  shapes.SetOutput(0, shapes.input(1));
}

void SolutionGradient(GradientCall& call) {
  const Value of_sides = Call("_solve", {Transposed(call.input(0)), call.grad()});
  if (call.needs(0)) call.Set(0, -Product(of_sides, call.output(), false, true));
  call.Set(1, of_sides);
}

void InferSingularShape(ShapeInference& shapes) {
  const Shape& a = shapes.input(0);
  if (!a.has_rank()) return;
  const int rank = a.rank();
  Require(rank >= 2, "got the shape ", a, "; expected 2 or more axes");
  const int64_t count = std::min(a[rank - 2], a[rank - 1]);  // Unknown if either is.
  shapes.SetOutput(0, WithSize(a, rank - 1, count));
  shapes.SetOutput(1, Spliced(a, rank - 2, rank, {count}));
  shapes.SetOutput(2, WithSize(a, rank - 2, count));
}

void SingularGradient(GradientCall& call) {
  const Value u = call.output(0);
  const Value s = call.output(1);
  const Value v = call.output(2);
  Value total = Product(u * AsRow(call.grad(1)), v);
  const auto turns = [&](Value overlaps) {
    return (overlaps - Transposed(overlaps)) * ReciprocalGaps(s * s);
  };
  if (call.has_grad(0)) {
    const Value overlaps = Product(u, call.grad(0), true, false);
    Value left = Product(u, turns(overlaps) * AsRow(s));
    if (u.shape() != overlaps.shape()) {
      left = left + ((call.grad(0) - Product(u, overlaps)) * AsRow(ReciprocalOrZero(s)));
    }
    total = total + Product(left, v);
  }
  if (call.has_grad(2)) {
    const Value overlaps = Product(v, call.grad(2), false, true);
    Value right = Product(turns(overlaps) * AsColumn(s), v);
    if (v.shape() != overlaps.shape()) {
      const Value outside = call.grad(2) - Product(overlaps, v, true, false);
      right = right + (outside * AsColumn(ReciprocalOrZero(s)));
    }
    total = total + Product(u, right);
  }
  call.Set(0, total);
}

void InferEigenShape(ShapeInference& shapes) {
  InferSquareInput(shapes);
  const Shape& a = shapes.input(0);
  if (a.has_rank()) shapes.SetOutput(0, WithoutAxis(a, a.rank() - 1));
  shapes.SetOutput(1, a);
}

void EigenGradient(GradientCall& call) {
  const Value v = call.output(1);
  Value middle = Call("_linalg_makediag", {call.grad(0)});
  if (call.has_grad(1)) {
    const Value overlaps = Product(v, call.grad(1), true, false);
    // The eigenvectors keep their length, so the part of a gradient that lies along one is lost.
    const Value along = Product(v, v, true, false) * AsRow(Call("_linalg_extractdiag", {overlaps}));
    middle = middle + ((overlaps - along) * ReciprocalGaps(call.output(0)));
  }
  call.Set(0, Call("_solve", {Transposed(v), Product(middle, v, false, true)}));
}

const OperatorFamily kFamily([] {
  OnHostLapack(
      Register("_solve", "The X for which A X = B."),
      [](const KernelCall& call) { cpu::Solve(call.inputs[0], call.inputs[1], call.outputs[0]); })
      .Inputs({{"A", "The square matrices."}, {"B", "The right-hand sides, as columns."}})
      .InferShape(InferSolutionShape)
      .Gradient({.inputs = {0}, .outputs = {0}}, SolutionGradient);

  OnHostLapack(Register("_svd", "U, S and V, where A = U diag(S) V and S falls."),
               [](const KernelCall& call) {
                 const auto& outputs = call.outputs;
                 cpu::FactorSingular(call.inputs[0], outputs[0], outputs[1], outputs[2]);
               })
      .Inputs({{"A", "The matrices."}})
      .Outputs({"output0", "output1", "output2"})
      .InferShape(InferSingularShape)
      .Gradient({.outputs = {0, 1, 2}}, SingularGradient);

  OnHostLapack(Register("_eig", "The eigenvalues, which must be real, and a column for each."),
               [](const KernelCall& call) {
                 cpu::RealEigen(call.inputs[0], call.outputs[0], call.outputs[1]);
               })
      .Inputs({{"A", "The square matrices."}})
      .Outputs({"output0", "output1"})
      .InferShape(InferEigenShape)
      .Gradient({.outputs = {0, 1}}, EigenGradient);
});

}  // namespace
}  // namespace mxnet::linalg
