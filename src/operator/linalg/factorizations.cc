// Factorisations, and the inverses and determinants that come from them. The gradients of the
// factorisations follow Seeger et al., "Auto-Differentiating Linear Algebra" (2017).
#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "operator/linalg/matrices.h"
#include "operator/tensor/axes.h"

namespace mxnet::linalg {
namespace {

// LAPACK works in place.
const Tensor& CopiedToOutput(const KernelCall& call) {
  OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]);
  return call.outputs[0];
}

Value Symmetrized(Value matrices) { return (matrices + Transposed(matrices)) * 0.5; }

struct CholeskyParams {
  bool lower;

  static void Declare(Fields<CholeskyParams>& fields) {
    fields.Optional("lower", &CholeskyParams::lower, "True",
                    "If False, the upper triangle is read, and the factor is L^T.");
  }
};

// Turns an upper factor into a lower one, and back.
Value AsLower(const GradientCall& call, Value matrices) {
  return call.params<CholeskyParams>().lower ? matrices : Transposed(matrices);
}

void CholeskyGradient(GradientCall& call) {
  const Value l = AsLower(call, call.output());
  const Value middle =
      MirroredLower(TriangularProduct(l, AsLower(call, call.grad()), {.transpose = true}));
  const Value left = TriangularSolution(l, middle, {.transpose = true});
  call.Set(0, TriangularSolution(l, left, {.rightside = true, .alpha = 0.5}));
}

void CholeskyInverseGradient(GradientCall& call) {
  const Value inverse = call.output();
  const Value outer = Product(Product(inverse, Symmetrized(call.grad())), inverse);
  const Value full =
      TriangularProduct(AsLower(call, call.input(0)), outer, {.rightside = true, .alpha = -2});
  call.Set(0, AsLower(call, Triangle(full, true)));
}

void InverseGradient(GradientCall& call) {
  const Value inverse = call.output();
  call.Set(0, -Product(Product(inverse, call.grad(), true, false), inverse, false, true));
}

// `weights` times the gradient of log(abs(det(A))), which counts as 0 where A is singular.
void SetLogDeterminantGradient(GradientCall& call, Value weights) {
  const Shape& shape = call.input_spec(0).shape;
  const Value each = Reshape(weights, Spliced(shape, shape.rank() - 2, shape.rank(), {1, 1}));
  call.Set(0, each * Transposed(Call("_inverse_or_zero", {call.input(0)})));
}

void InferLqShape(ShapeInference& shapes) {
  shapes.SetInput(0, shapes.output());
  const Batch batch(shapes);
  if (!batch) return;
  const Shape& a = shapes.input(0);
  Require(batch.columns(a) == kUnknownDim || batch.rows(a) <= batch.columns(a), "got the shape ", a,
          "; expected no more rows than columns");
  shapes.SetOutput(0, a);
  shapes.SetOutput(1, batch.Matrices(batch.rows(a), batch.rows(a)));
}

void LqGradient(GradientCall& call) {
  const Value q = call.output(0);
  const Value l = call.output(1);
  const Value middle = MirroredLower(TriangularProduct(l, call.grad(1), {.transpose = true}) -
                                     Product(call.grad(0), q, false, true));
  call.Set(0, TriangularSolution(l, call.grad(0) + Product(middle, q), {.transpose = true}));
}

void InferEigenShape(ShapeInference& shapes) {
  InferSquareToSquare(shapes);
  const Shape& a = shapes.input(0);
  if (a.has_rank()) shapes.SetOutput(1, WithoutAxis(a, a.rank() - 1));
}

void EigenGradient(GradientCall& call) {
  const Value u = call.output(0);
  Value middle = Call("_linalg_makediag", {call.grad(1)});
  if (call.has_grad(0)) {
    const Value values = call.output(1);
    const int rank = values.shape().rank();
    const Value gaps = Reshape(values, WithAxis(values.shape(), rank - 1, 1)) -
                       Reshape(values, WithAxis(values.shape(), rank, 1));
    // Eigenvectors of one eigenvalue can turn into each other freely, so that turn adds nothing.
    const Value is_tied = Call("logical_not", {gaps});
    const Value turns = Product(u, call.grad(0), false, true) * (1 - is_tied) / (gaps + is_tied);
    middle = middle + Symmetrized(turns);
  }
  call.Set(0, Product(Product(u, middle, true, false), u));
}

template <cpu::IfSingular kRule>
OpDefinition RegisterInverse(std::string_view name, std::string_view doc) {
  return OnLapack(
             Register(name, doc),
             [](const KernelCall& call) { OnDevice<cpu::Invert>(kRule, CopiedToOutput(call)); })
      .Inputs({{"A", "The square matrices."}})
      .InferShape(InferSquareToSquare)
      .Gradient({.outputs = {0}}, InverseGradient);
}

const OperatorFamily kFamily([] {
  OnLapack(Register<CholeskyParams>("_linalg_potrf", "The lower triangular L for which A = L L^T."),
           [](const KernelCall& call) {
             OnDevice<cpu::Cholesky>(call.params<CholeskyParams>().lower, CopiedToOutput(call));
           })
      .Aliases({"linalg_potrf"})
      .Inputs({{"A", "Symmetric, positive definite matrices. Only the lower triangle is read."}})
      .InferShape(InferSquareToSquare)
      .Gradient({.outputs = {0}}, CholeskyGradient);

  OnLapack(
      Register<CholeskyParams>("_linalg_potri", "The inverse of A A^T, where A is triangular."),
      [](const KernelCall& call) {
        OnDevice<cpu::InvertFromCholesky>(call.params<CholeskyParams>().lower,
                                          CopiedToOutput(call));
      })
      .Aliases({"linalg_potri"})
      .Inputs({{"A", "Cholesky factors, as potrf gives them."}})
      .InferShape(InferSquareToSquare)
      .Gradient({.inputs = {0}, .outputs = {0}}, CholeskyInverseGradient);

  RegisterInverse<cpu::IfSingular::kFail>("_linalg_inverse", "The inverse of each matrix.")
      .Aliases({"linalg_inverse"});
  RegisterInverse<cpu::IfSingular::kZero>("_inverse_or_zero",
                                          "The inverse of each matrix, or zeros if it has none.");

  OnLapack(
      Register("_linalg_det", "The determinant. Where it is 0, the gradient counts as 0."),
      [](const KernelCall& call) { OnDevice<cpu::Determinant>(call.inputs[0], call.outputs[0]); })
      .Aliases({"linalg_det"})
      .Inputs({{"A", "The square matrices."}})
      .Outputs({"output0"})
      .InferShape(InferSquareToNumber)
      .Gradient({.inputs = {0}, .outputs = {0}}, [](GradientCall& call) {
        SetLogDeterminantGradient(call, call.grad() * call.output());
      });

  OnLapack(Register("_linalg_slogdet", "The sign of the determinant, and the log of its size."),
           [](const KernelCall& call) {
             OnDevice<cpu::LogDeterminant>(call.inputs[0], call.outputs[0], call.outputs[1]);
           })
      .Aliases({"linalg_slogdet"})
      .Inputs({{"A", "The square matrices."}})
      .Outputs({"output0", "output1"})
      .InferShape(InferSquareToNumber)
      .Gradient({.inputs = {0}},
                [](GradientCall& call) { SetLogDeterminantGradient(call, call.grad(1)); });

  OnLapack(Register("_linalg_gelqf",
                    "Q and L, where A = L Q, the rows of Q are orthonormal and L "
                    "is lower triangular."),
           [](const KernelCall& call) {
             OnDevice<cpu::FactorLq>(CopiedToOutput(call), call.outputs[1]);
           })
      .Aliases({"linalg_gelqf"})
      .Inputs({{"A", "Matrices with no more rows than columns."}})
      .Outputs({"output0", "output1"})
      .InferShape(InferLqShape)
      .Gradient({.outputs = {0, 1}}, LqGradient);

  OnLapack(Register("_linalg_syevd",
                    "U and L, where A = U^T diag(L) U and L rises. Each row of U "
                    "is an eigenvector whose largest element is positive."),
           [](const KernelCall& call) {
             OnDevice<cpu::SymmetricEigen>(CopiedToOutput(call), call.outputs[1]);
           })
      .Inputs({{"A", "Symmetric matrices. Only the lower triangle is read."}})
      .Outputs({"output0", "output1"})
      .InferShape(InferEigenShape)
      .Gradient({.outputs = {0, 1}}, EigenGradient);
});

}  // namespace
}  // namespace mxnet::linalg
