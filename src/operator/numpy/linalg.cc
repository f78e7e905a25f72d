// The operators of np.linalg. Integers count as float64.
#include <algorithm>
#include <cmath>

#include "operator/linalg/matrices.h"
#include "operator/numpy/parts.h"
#include "operator/tensor/axes.h"
#include "operator/tensor/elementwise.h"

namespace mxnet::numpy {
namespace {

using linalg::Product;
using linalg::Transposed;

DType RealType(DType dtype) { return IsFloat(dtype) ? dtype : DType::kFloat64; }

DType RealType(DType left, DType right) {
  if (RealType(left) == RealType(right)) return RealType(left);
  const bool is_double = RealType(left) == DType::kFloat64 || RealType(right) == DType::kFloat64;
  return is_double ? DType::kFloat64 : DType::kFloat32;
}

// From the first `kOperands` inputs.
template <int kOperands = 1>
void InferRealType(TypeInference& types) {
  // A variable that was given no dtype follows the others.
  for (int i = 1; i < types.num_inputs(); ++i) {
    if (types.input(i) == DType::kUnknown) types.SetInput(i, types.input(0));
  }
  if (types.input(0) == DType::kUnknown) return;
  const DType dtype = RealType(types.input(0), types.input(kOperands - 1));
  for (int i = 0; i < types.num_outputs(); ++i) types.SetOutput(i, dtype);
}

// 16-bit floats are widened once, and not around each part.
Value Real(Value value) { return Cast(value, RealType(value.dtype(), DType::kFloat32)); }

Shape StackOf(Value matrices) {
  const Shape& shape = matrices.shape();
  Require(shape.rank() >= 2, "got the shape ", shape, "; expected 2 or more axes");
  return DimsOf(shape, 0, shape.rank() - 2);
}

// The other axes keep their order.
Value WithAxesLast(Value value, const Dims& last) {
  Dims order;
  for (int64_t axis = 0; axis < value.shape().rank(); ++axis) {
    if (std::ranges::find(last, axis) == last.end()) order.push_back(axis);
  }
  for (const int64_t axis : last) order.push_back(axis);
  return Transpose(value, order);
}

struct NormParams {
  static constexpr int64_t kOfAllElements = -2;
  static constexpr int64_t kFrobenius = 1;
  static constexpr int64_t kNuclear = 2;

  double ord;
  std::optional<Dims> axis;
  bool keepdims;
  int64_t flag;

  static void Declare(Fields<NormParams>& fields) {
    fields.Optional("ord", &NormParams::ord, "2", "The order, as in NumPy.");
    fields.Optional("axis", &NormParams::axis, "None", "One axis for vectors, two for matrices.");
    fields.Optional("keepdims", &NormParams::keepdims, "False", "Keep those axes, with size 1.");
    fields.Optional("flag", &NormParams::flag, "-1",
                    "-1 or 0 to go by ord, -2 for the length of all elements as one vector, 1 for "
                    "the Frobenius norm of matrices, and 2 for their nuclear norm.");
  }

  void Check() const { Require(flag >= -2 && flag <= 2, "flag is ", flag, "; expected -2 to 2"); }
};

Value Reduced(std::string_view op, Value value, const Dims& axes) {
  return Call(op, {value}, {{"axis", axes}, {"keepdims", true}});
}

Value Extreme(double ord, Value value, int64_t axis) {
  // No norm is below 0, which is therefore the largest of none.
  const bool is_of_none = ord > 0 && value.shape()[NormalizeAxis(axis, value.shape().rank())] == 0;
  return Reduced(is_of_none ? "sum" : ord > 0 ? "max" : "min", value, {axis});
}

Value VectorNorm(Value x, double ord, int64_t axis) {
  if (ord == 2) return Reduced("norm", x, {axis});
  const Value sizes = Call("abs", {x});
  if (std::isinf(ord)) return Extreme(ord, sizes, axis);
  if (ord == 0) return Reduced("sum", Call("sign", {sizes}), {axis});
  if (ord == 1) return Reduced("sum", sizes, {axis});
  const Value total = Reduced("sum", Call("_power_scalar", {sizes}, {{"scalar", ord}}), {axis});
  return Call("_power_scalar", {total}, {{"scalar", 1 / ord}});
}

Value MatrixNorm(Value x, const NormParams& params, const Dims& axes) {
  const double ord = params.ord;
  if (params.flag == NormParams::kNuclear || std::abs(ord) == 2) {
    const Value values = CallAll("_svd", {WithAxesLast(x, axes)})[1];
    if (params.flag == NormParams::kNuclear) return Reduced("sum", values, {-1});
    return Extreme(ord, values, -1);
  }
  Require(std::abs(ord) == 1 || std::isinf(ord), "matrices have no norm of order ", ord);
  const int summed = std::isinf(ord) ? 1 : 0;
  return Extreme(ord, Reduced("sum", Call("abs", {x}), {axes[summed]}), axes[1 - summed]);
}

Values Norm(const Parts& call) {
  const auto& params = call.params<NormParams>();
  const Value x = Real(call.input(0));
  const int rank = x.shape().rank();
  Dims axes = params.axis ? DistinctAxes(*params.axis, rank) : Dims();
  Dims shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!params.axis) axes.push_back(axis);
    const bool is_kept = std::ranges::find(axes, axis) == axes.end();
    if (is_kept || params.keepdims) shape.push_back(is_kept ? x.shape()[axis] : 1);
  }
  if (params.flag == NormParams::kOfAllElements ||
      (params.flag == NormParams::kFrobenius && axes.size() != 1)) {
    return {Reshape(axes.empty() ? Call("abs", {x}) : Reduced("norm", x, axes), shape)};
  }
  if (axes.size() == 2) return {Reshape(MatrixNorm(x, params, axes), shape)};
  Require(params.flag != NormParams::kNuclear, "the nuclear norm needs 2 axes; got ", axes.size());
  Require(axes.size() == 1, "a norm of order ", params.ord, " needs 1 or 2 axes; got ",
          axes.size());
  return {Reshape(VectorNorm(x, params.ord, axes[0]), shape)};
}

Values Cholesky(const Parts& call) { return {Call("_linalg_potrf", {Real(call.input(0))})}; }
Values Singular(const Parts& call) { return CallAll("_svd", {Real(call.input(0))}); }
Values Eigen(const Parts& call) { return CallAll("_eig", {Real(call.input(0))}); }

struct TriangleParams {
  enum class Triangle : uint8_t { kLower, kUpper } triangle;

  static void Declare(Fields<TriangleParams>& fields) {
    fields.Choice("UPLO", &TriangleParams::triangle, {"L", "U"}, "L", "The triangle to read.");
  }
};

Values SymmetricEigen(const Parts& call) {
  const Value a = Real(call.input(0));
  StackOf(a);
  const bool is_lower = call.params<TriangleParams>().triangle == TriangleParams::Triangle::kLower;
  const Values rows_and_values = CallAll("_linalg_syevd", {is_lower ? a : Transposed(a)});
  return {rows_and_values[1], Transposed(rows_and_values[0])};
}

Value Solution(Value a, Value b) {
  const DType dtype = RealType(Real(a).dtype(), Real(b).dtype());
  const Shape stack = BroadcastShapes(StackOf(a), StackOf(b));
  const auto stacked = [&](Value matrices) {
    const Shape& shape = matrices.shape();
    return BroadcastTo(Cast(matrices, dtype), Spliced(shape, 0, shape.rank() - 2, stack.dims()));
  };
  return Call("_solve", {stacked(a), stacked(b)});
}

Values Solve(const Parts& call) {
  const Value b = call.input(1);
  const int rank = b.shape().rank();
  const bool has_vectors = rank == 1 || rank == StackOf(call.input(0)).rank() + 1;
  if (!has_vectors) return {Solution(call.input(0), b)};
  const Value columns = Solution(call.input(0), Reshape(b, WithAxis(b.shape(), rank, 1)));
  return {Reshape(columns, WithoutAxis(columns.shape(), columns.shape().rank() - 1))};
}

struct TensorInverseParams {
  int64_t ind;

  static void Declare(Fields<TensorInverseParams>& fields) {
    fields.Optional("ind", &TensorInverseParams::ind, "2", "How many axes make up the rows.");
  }
};

Values TensorInverse(const Parts& call) {
  const Shape& shape = call.input(0).shape();
  const int64_t ind = call.params<TensorInverseParams>().ind;
  Require(ind > 0 && ind <= shape.rank(), "ind is ", ind, "; expected 1 to ", shape.rank());
  const int split = static_cast<int>(ind);
  const Shape square{shape.Size(0, split), shape.Size(split, shape.rank())};
  const Value inverse = Call("_linalg_inverse", {Reshape(Real(call.input(0)), square)});
  const Dims columns = DimsOf(shape, split, shape.rank());
  return {Reshape(inverse, Spliced(DimsOf(shape, 0, split), 0, 0, columns))};
}

struct TensorSolveParams {
  Dims a_axes;

  static void Declare(Fields<TensorSolveParams>& fields) {
    fields.Optional("a_axes", &TensorSolveParams::a_axes, "()", "Axes of a to move to its end.");
  }
};

Values TensorSolve(const Parts& call) {
  const int rank = call.input(0).shape().rank();
  const Value a =
      WithAxesLast(call.input(0), DistinctAxes(call.params<TensorSolveParams>().a_axes, rank));
  const Shape& sides = call.input(1).shape();
  const Shape unknowns = DimsOf(a.shape(), sides.rank() < rank ? sides.rank() : 0, rank);
  const int64_t order = unknowns.size();
  Require(sides.size() == order && a.shape().size() == SizeProduct(order, order), "a has shape ",
          a.shape(), " and b ", sides, "; expected as many equations as unknowns");
  const Value x = Solution(Reshape(a, {order, order}), Reshape(call.input(1), {order, 1}));
  return {Reshape(x, unknowns)};
}

template <bool kHasNumber>
struct PseudoInverseParams {
  double rcond = 0;
  bool hermitian = false;

  static void Declare(Fields<PseudoInverseParams>& fields) {
    using Self = PseudoInverseParams;
    if (kHasNumber) fields.Optional("rcond", &Self::rcond, "1e-15", "The relative cutoff.");
    fields.Optional("hermitian", &Self::hermitian, "False", "Read only the lower triangle.");
  }
};

// In float64, since the rounding of float32 is far above the default cutoff.
template <bool kHasNumber>
Values PseudoInverse(const Parts& call) {
  const auto& [rcond, hermitian] = call.params<PseudoInverseParams<kHasNumber>>();
  const Shape stack = StackOf(call.input(0));
  const Value a = Cast(call.input(0), DType::kFloat64);
  const Values factors = CallAll("_svd", {hermitian ? linalg::MirroredLower(a) : a});
  const Value s = factors[1];
  const Value largest = Extreme(1, s, -1);
  const auto each = [&](Value numbers) {
    return Reshape(BroadcastTo(Cast(numbers, s.dtype()), stack), largest.shape());
  };
  const Value cutoff = kHasNumber ? largest * rcond : largest * each(call.input(1));
  const Value is_kept = Call("broadcast_greater", {s, cutoff});
  const Value scales = is_kept / (s + (1 - is_kept));
  const Value left = factors[0] * Reshape(scales, WithAxis(s.shape(), stack.rank(), 1));
  return {Product(factors[2], left, true, true)};
}

// Unlike the gradient of the factors, this holds where singular values are equal.
void PseudoInverseGradient(GradientCall& call) {
  if (!call.needs(0)) return;
  const Value p = call.output();
  const Value a = Cast(call.input(0), p.dtype());
  const Value g = call.grad();
  const Value of_rows = Product(Product(g, p, true, false), p, false, true);
  const Value of_columns = Product(p, Product(p, g, false, true), true, false);
  const Value total = (of_rows - Product(a, Product(p, of_rows))) +
                      (of_columns - Product(Product(of_columns, p), a)) -
                      Product(Product(p, g, true, false), p, false, true);
  call.Set(0, Cast(total, call.input_spec(0).dtype));
}

Values Inverse(const Parts& call) { return {Call("_linalg_inverse", {Real(call.input(0))})}; }

// The operators of mx.nd give a lone matrix's number an axis.
Values NumbersForEach(std::string_view op, Value matrices) {
  const Shape stack = StackOf(matrices);
  Values numbers = CallAll(op, {Real(matrices)});
  for (Value& number : numbers) number = Reshape(number, stack);
  return numbers;
}

Values Determinant(const Parts& call) { return NumbersForEach("_linalg_det", call.input(0)); }

Values LogDeterminant(const Parts& call) {
  return NumbersForEach("_linalg_slogdet", call.input(0));
}

template <FParts kParts>
OpDefinition OfMatrices(OpDefinition definition) {
  return ByParts<kParts>(definition).InferType(InferRealType<>).MixedPrecision(Precision::kSingle);
}

const OperatorFamily kFamily([] {
  const InputInfo matrices{"A", "A matrix, or a stack of them."};
  OfMatrices<Norm>(Register<NormParams>("_npi_norm", "A norm of vectors or of matrices."))
      .Inputs({{"data", "The array."}})
      .Outputs({"output0"});
  OfMatrices<Cholesky>(Register("_npi_cholesky", "The lower triangular L for which A = L L^T."))
      .Inputs({matrices});
  OfMatrices<Inverse>(Register("_npi_inv", "The inverse of each matrix.")).Inputs({matrices});
  OfMatrices<Determinant>(Register("_npi_det", "The determinant of each matrix."))
      .Inputs({matrices})
      .Outputs({"output0"});
  OfMatrices<LogDeterminant>(Register("_npi_slogdet", "A determinant's sign and log size."))
      .Inputs({matrices})
      .Outputs({"output0", "output1"});
  OfMatrices<Singular>(Register("_npi_svd", "U, S and V, where A = U diag(S) V and S falls."))
      .Inputs({matrices})
      .Outputs({"output0", "output1", "output2"});
  OfMatrices<Eigen>(Register("_npi_eig", "The real eigenvalues, and a column for each."))
      .Inputs({matrices})
      .Outputs({"output0", "output1"});
  OfMatrices<Eigen>(Register("_npi_eigvals", "The real eigenvalues.")).Inputs({matrices});
  OfMatrices<SymmetricEigen>(
      Register<TriangleParams>("_npi_eigh", "A symmetric matrix's eigenvalues, and their columns."))
      .Inputs({matrices})
      .Outputs({"output0", "output1"});
  OfMatrices<SymmetricEigen>(
      Register<TriangleParams>("_npi_eigvalsh", "A symmetric matrix's eigenvalues, rising."))
      .Inputs({matrices});
  OfMatrices<Solve>(Register("_npi_solve", "The X for which A X = B."))
      .Inputs({matrices, {"B", "Vectors if it has one axis, or one fewer than A; else matrices."}})
      .InferType(InferRealType<2>);
  OfMatrices<TensorInverse>(
      Register<TensorInverseParams>("_npi_tensorinv", "The inverse of an array seen as a matrix."))
      .Inputs({{"a", "The array."}});
  OfMatrices<TensorSolve>(
      Register<TensorSolveParams>("_npi_tensorsolve", "The x for which tensordot(a, x) = b."))
      .Inputs({{"a", "The coefficients."}, {"b", "The right-hand sides."}})
      .InferType(InferRealType<2>);
  OfMatrices<PseudoInverse<false>>(
      Register<PseudoInverseParams<false>>("_npi_pinv", "The Moore-Penrose inverse."))
      .Inputs({matrices, {"rcond", "The cutoff of each, as a part of its largest singular value."}})
      .Gradient({.inputs = {0}, .outputs = {0}}, PseudoInverseGradient);
  OfMatrices<PseudoInverse<true>>(
      Register<PseudoInverseParams<true>>("_npi_pinv_scalar_rcond", "The Moore-Penrose inverse."))
      .Inputs({matrices})
      .Gradient({.inputs = {0}, .outputs = {0}}, PseudoInverseGradient);
});

}  // namespace
}  // namespace mxnet::numpy
