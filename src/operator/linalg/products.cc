// Products of general and triangular matrices, and solving triangular systems.
#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "operator/linalg/matrices.h"
#include "operator/shorthands.h"
#include "operator/tensor/axes.h"

namespace mxnet::linalg {
namespace {

Value Scaled(Value value, double factor) { return factor == 1 ? value : value * factor; }

template <bool kAdds>
struct GemmParams {
  bool transpose_a;
  bool transpose_b;
  double alpha;
  double beta;
  int64_t axis;

  static void Declare(Fields<GemmParams>& fields) {
    using Self = GemmParams;
    fields.Optional("transpose_a", &Self::transpose_a, "False", "Whether to transpose A first.");
    fields.Optional("transpose_b", &Self::transpose_b, "False", "Whether to transpose B first.");
    fields.Optional("alpha", &Self::alpha, "1", "The factor of the product.");
    if constexpr (kAdds) fields.Optional("beta", &Self::beta, "1", "The factor of C.");
    fields.Optional("axis", &Self::axis, "-2", "The axis of the rows. The columns come last.");
  }
};

template <bool kAdds>
void InferGemmShape(ShapeInference& shapes) {
  const auto& params = shapes.params<GemmParams<kAdds>>();
  const Batch batch(shapes, params.axis);
  if (!batch) return;
  const Shape& a = shapes.input(0);
  const Shape& b = shapes.input(1);
  const Shape& c = kAdds && !shapes.output().has_rank() ? shapes.input(2) : shapes.output();
  const int64_t rows = FirstKnown({batch.rows(a, params.transpose_a), batch.rows(c)});
  const int64_t columns = FirstKnown({batch.columns(b, params.transpose_b), batch.columns(c)});
  const int64_t depth =
      FirstKnown({batch.columns(a, params.transpose_a), batch.rows(b, params.transpose_b)});
  shapes.SetInput(0, batch.Matrices(rows, depth, params.transpose_a));
  shapes.SetInput(1, batch.Matrices(depth, columns, params.transpose_b));
  if (kAdds) shapes.SetInput(2, batch.Matrices(rows, columns));
  shapes.SetOutput(0, batch.Matrices(rows, columns));
}

template <bool kAdds>
void Gemm(CompositionCall& call) {
  const auto& params = call.params<GemmParams<kAdds>>();
  const int rank = call.output_spec().shape.rank();
  const int axis = NormalizeAxis(params.axis, rank);
  const Value product =
      Product(MoveAxis(call.input(0), axis, rank - 2), MoveAxis(call.input(1), axis, rank - 2),
              params.transpose_a, params.transpose_b);
  const Value result = Scaled(MoveAxis(product, rank - 2, axis), params.alpha);
  if (!kAdds) {
    call.Set(0, result);
  } else if (params.beta == 0) {  // As in BLAS, not even a NaN in C counts. Its gradient is 0.
    call.Set(0, Call("where", {Full(call.builder(), result.spec(), 0), call.input(2), result}));
  } else {
    call.Set(0, result + Scaled(call.input(2), params.beta));
  }
}

struct SyrkParams {
  bool transpose;
  double alpha;

  static void Declare(Fields<SyrkParams>& fields) {
    fields.Optional("transpose", &SyrkParams::transpose, "False", "Compute A^T A instead.");
    fields.Optional("alpha", &SyrkParams::alpha, "1", "The factor of the product.");
  }
};

void InferSyrkShape(ShapeInference& shapes) {
  const Batch batch(shapes);
  if (!batch) return;
  const int64_t order = batch.rows(shapes.input(0), shapes.params<SyrkParams>().transpose);
  shapes.SetOutput(0, batch.Matrices(order, order));
}

void Syrk(CompositionCall& call) {
  const auto& [transpose, alpha] = call.params<SyrkParams>();
  call.Set(0, Scaled(Product(call.input(0), call.input(0), transpose, !transpose), alpha));
}

struct TriangularParams : cpu::TriangularUse {
  static void Declare(Fields<TriangularParams>& fields) {
    using Self = cpu::TriangularUse;
    fields.Optional("transpose", &Self::transpose, "False", "Whether to transpose A first.");
    fields.Optional("rightside", &Self::rightside, "False", "Whether A stands to the right.");
    fields.Optional("lower", &Self::lower, "True", "Whether A is the lower or the upper triangle.");
    fields.Optional("alpha", &Self::alpha, "1", "The factor of B.");
  }
};

void InferTriangularShape(ShapeInference& shapes) {
  const int64_t given_order = InferSquareInput(shapes);
  const Batch batch(shapes);
  if (!batch) return;
  const bool rightside = shapes.params<TriangularParams>().rightside;
  const Shape& b = shapes.input(1).has_rank() ? shapes.input(1) : shapes.output();
  const int64_t order = FirstKnown({given_order, batch.rows(b, rightside)});
  const Shape result = batch.Matrices(order, batch.columns(b, rightside), rightside);
  shapes.SetInput(0, batch.Matrices(order, order));
  shapes.SetInput(1, result);
  shapes.SetOutput(0, result);
}

template <auto kApply>
void TriangularKernel(const KernelCall& call) {
  OnDevice<cpu::Copy>(call.inputs[1], call.outputs[0]);
  OnDevice<kApply>(call.params<TriangularParams>(), call.inputs[0], call.outputs[0]);
}

// The gradient of A in the product of A and `other`, given that of the product.
Value TriangleGradient(const cpu::TriangularUse& use, Value grad, Value other) {
  const Value full =
      use.rightside ? Product(other, grad, true, false) : Product(grad, other, false, true);
  return Triangle(use.transpose ? Transposed(full) : full, use.lower);
}

void MultiplyGradient(GradientCall& call) {
  const cpu::TriangularUse& use = call.params<TriangularParams>();
  const Value grad = Scaled(call.grad(), use.alpha);
  if (call.needs(0)) call.Set(0, TriangleGradient(use, grad, call.input(1)));
  if (!call.needs(1)) return;
  call.Set(1, TriangularProduct(call.input(0), grad, {!use.transpose, use.rightside, use.lower}));
}

void SolveGradient(GradientCall& call) {
  const cpu::TriangularUse& use = call.params<TriangularParams>();
  const Value solved =
      TriangularSolution(call.input(0), call.grad(), {!use.transpose, use.rightside, use.lower});
  if (call.needs(0)) call.Set(0, -TriangleGradient(use, solved, call.output()));
  if (call.needs(1)) call.Set(1, Scaled(solved, use.alpha));
}

OpDefinition RegisterTriangular(std::string_view name, std::string_view doc, FCompute compute,
                                FAccepts waits) {
  return OnLapack(Register<TriangularParams>(name, doc), compute, waits)
      .Inputs({{"A", "The triangular matrices. The other triangle is not read."},
               {"B", "The general matrices."}})
      .InferShape(InferTriangularShape)
      .InplaceOption({1});
}

struct KhatriRaoParams {
  int64_t num_args;

  static void Declare(Fields<KhatriRaoParams>& fields) {
    fields.Required("num_args", &KhatriRaoParams::num_args, "The number of matrices.");
  }
};

void InferKhatriRaoShape(ShapeInference& shapes) {
  shapes.SetOutput(0, Shape::OfRank(2));
  int64_t rows = 1;
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    shapes.SetInput(i, {kUnknownDim, shapes.output()[1]});
    shapes.SetOutput(0, {kUnknownDim, shapes.input(i)[1]});
    rows = SizeProduct(rows, shapes.input(i)[0]);
  }
  shapes.SetOutput(0, {rows, kUnknownDim});
}

void KhatriRao(CompositionCall& call) {
  Value result = call.input(0);
  for (int i = 1; i < call.attrs.num_inputs(); ++i) {
    const Value pairs = Reshape(result, WithAxis(result.shape(), 1, 1)) *
                        Reshape(call.input(i), WithAxis(call.input(i).shape(), 0, 1));
    result = Reshape(pairs, {pairs.shape().Size(0, 2), pairs.shape()[2]});
  }
  call.Set(0, result);
}

const OperatorFamily kFamily([] {
  Register<GemmParams<true>>("_linalg_gemm", "alpha * A B + beta * C, for batches of matrices.")
      .Aliases({"linalg_gemm"})
      .Inputs({{"A", "The left factors."}, {"B", "The right factors."}, {"C", "The terms to add."}})
      .InferShape(InferGemmShape<true>)
      .InferType(SameFloatTypes)
      .Compose(Gemm<true>)
      .MixedPrecision(Precision::kSingle);

  Register<GemmParams<false>>("_linalg_gemm2", "alpha * A B, for batches of matrices.")
      .Aliases({"linalg_gemm2"})
      .Inputs({{"A", "The left factors."}, {"B", "The right factors."}})
      .InferShape(InferGemmShape<false>)
      .InferType(SameFloatTypes)
      .Compose(Gemm<false>)
      .MixedPrecision(Precision::kSingle);

  Register<SyrkParams>("_linalg_syrk", "alpha * A A^T, for a batch of matrices.")
      .Aliases({"linalg_syrk"})
      .Inputs({{"A", "The matrices."}})
      .InferShape(InferSyrkShape)
      .InferType(SameFloatTypes)
      .Compose(Syrk)
      .MixedPrecision(Precision::kSingle);

  RegisterTriangular("_linalg_trmm", "alpha * A B, where A is triangular.",
                     TriangularKernel<cpu::TriangularMultiply>, /*waits=*/nullptr)
      .Aliases({"linalg_trmm"})
      .Gradient({.inputs = {0, 1}}, MultiplyGradient);

  RegisterTriangular("_linalg_trsm", "The X for which A X = alpha * B, where A is triangular.",
                     TriangularKernel<cpu::TriangularSolve>, /*waits=*/Always)
      .Aliases({"linalg_trsm"})
      .Gradient({.inputs = {0}, .outputs = {0}}, SolveGradient);

  Register<KhatriRaoParams>("khatri_rao", "The Kronecker product of matrices, column by column.")
      .VariadicInputs({"args", "Matrices with the same number of columns."})
      .InferShape(InferKhatriRaoShape)
      .Compose(KhatriRao)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet::linalg
