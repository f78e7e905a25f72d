// Functions of two arrays. Most come in two forms: one broadcasts, and one wants equal shapes.
#include <algorithm>

#include "kernel/cpu/add_all.h"
#include "operator/tensor/elementwise.h"

namespace mxnet {

Shape BroadcastShapes(const Shape& left, const Shape& right) {
  if (!left.has_rank() || !right.has_rank()) return {};
  const int rank = std::max(left.rank(), right.rank());
  Shape result = Shape::OfRank(rank);
  for (int back = 1; back <= rank; ++back) {
    const int64_t a = back <= left.rank() ? left[left.rank() - back] : 1;
    const int64_t b = back <= right.rank() ? right[right.rank() - back] : 1;
    if (a == 1 || b == 1) {
      result[rank - back] = a == 1 ? b : a;
    } else {
      Require(a == b || a == kUnknownDim || b == kUnknownDim, "cannot broadcast shapes ", left,
              " and ", right, " together: sizes ", a, " and ", b, " differ, and neither is 1");
      result[rank - back] = std::max(a, b);
    }
  }
  return result;
}

namespace {

void InferBroadcastShape(ShapeInference& shapes) {
  shapes.SetOutput(0, BroadcastShapes(shapes.input(0), shapes.input(1)));
}

struct Kernels {
  FCompute compute;
  FWork work;
};

template <class Function>
constexpr Kernels kKernels = {BinaryKernel<Function>, ElementwiseWork<Function>};

// Without a gradient rule, the result counts as a constant.
void RegisterForm(Names names, FInferShape infer, std::string_view doc, Kernels kernels,
                  Saves saves, FGradient gradient, Precision precision = Precision::kWidest) {
  OpDefinition definition = RegisterNames(names, doc).MixedPrecision(precision);
  definition.Inputs({{"lhs", "The left operand."}, {"rhs", "The right operand."}})
      .InferShape(infer)
      .Compute(kernels.compute)
      .Portable()
      .Work(kernels.work)
      .Elementwise();
  if (gradient != nullptr) {
    definition.Gradient(saves, gradient);
  } else {
    definition.StopGradient();
  }
}

void RegisterBoth(Names broadcasting, Names same_shape, std::string_view doc, Kernels kernels,
                  Saves saves = {}, FGradient gradient = nullptr,
                  Precision precision = Precision::kWidest) {
  RegisterForm(broadcasting, InferBroadcastShape, doc, kernels, saves, gradient, precision);
  RegisterForm(same_shape, SameShapes, doc, kernels, saves, gradient, precision);
}

// Sums a gradient of the output's shape over the axes along which the input was broadcast.
Value ToInput(const GradientCall& call, int input, Value gradient) {
  return SumTo(gradient, call.input_spec(input).shape);
}

void AddGradient(GradientCall& call) {
  for (int i = 0; i < call.attrs.num_inputs(); ++i) {
    if (call.needs(i)) call.Set(i, ToInput(call, i, call.grad()));
  }
}

void SubtractGradient(GradientCall& call) {
  if (call.needs(0)) call.Set(0, ToInput(call, 0, call.grad()));
  if (call.needs(1)) call.Set(1, -ToInput(call, 1, call.grad()));
}

void MultiplyGradient(GradientCall& call) {
  for (const int i : {0, 1}) {
    if (call.needs(i)) call.Set(i, ToInput(call, i, call.grad() * call.input(1 - i)));
  }
}

void DivideGradient(GradientCall& call) {
  const Value scaled = call.grad() / call.input(1);
  if (call.needs(0)) call.Set(0, ToInput(call, 0, scaled));
  if (call.needs(1)) call.Set(1, -ToInput(call, 1, scaled * (call.input(0) / call.input(1))));
}

void ModuloGradient(GradientCall& call) {
  if (call.needs(0)) call.Set(0, ToInput(call, 0, call.grad()));
  if (call.needs(1)) {
    call.Set(1, -ToInput(call, 1, call.grad() * Call("floor", {call.input(0) / call.input(1)})));
  }
}

void PowerGradient(GradientCall& call) {
  const Value base = call.input(0);
  const Value exponent = call.input(1);
  if (call.needs(0)) {
    const Value slope = exponent * Call("broadcast_power", {base, exponent - 1});
    call.Set(0, ToInput(call, 0, call.grad() * slope));
  }
  if (call.needs(1)) {
    const Value slope = Call("broadcast_power", {base, exponent}) * Call("log", {base});
    call.Set(1, ToInput(call, 1, call.grad() * slope));
  }
}

// The left operand gets the gradient where `comparison` holds, which includes ties.
void ChoiceGradient(GradientCall& call, std::string_view comparison) {
  const Value left_wins = Call(comparison, {call.input(0), call.input(1)});
  if (call.needs(0)) call.Set(0, ToInput(call, 0, call.grad() * left_wins));
  if (call.needs(1)) call.Set(1, ToInput(call, 1, call.grad() * Call("logical_not", {left_wins})));
}

void HypotGradient(GradientCall& call) {
  const Value scaled = call.grad() / Call("broadcast_hypot", {call.input(0), call.input(1)});
  for (const int i : {0, 1}) {
    if (call.needs(i)) call.Set(i, ToInput(call, i, scaled * call.input(i)));
  }
}

struct AddNParams {
  int64_t num_args;

  static void Declare(Fields<AddNParams>& fields) {
    fields.Required("num_args", &AddNParams::num_args, "The number of arrays.");
  }
};

void AddNKernel(const KernelCall& call) {
  if (call.inputs.size() == 2) {
    BinaryKernel<math::Add>(call);
  } else {
    OnDevice<cpu::AddAll>(call.inputs, call.outputs[0]);
  }
}

void RegisterArithmetic() {
  constexpr Saves kInputs = {.inputs = {0, 1}};
  RegisterBoth(
      {"broadcast_add", "broadcast_plus", "_sparse_broadcast_add", "_sparse_broadcast_plus"},
      {"elemwise_add", "_add", "_plus", "_Plus", "_sparse_elemwise_add"}, "lhs + rhs.",
      kKernels<math::Add>, {}, AddGradient);
  RegisterForm({"_grad_add"}, SameShapes, "lhs + rhs.", kKernels<math::Add>, {}, AddGradient);
  RegisterBoth(
      {"broadcast_sub", "broadcast_minus", "_sparse_broadcast_sub", "_sparse_broadcast_minus"},
      {"elemwise_sub", "_sub", "_minus", "_Minus", "_sparse_elemwise_sub"}, "lhs - rhs.",
      kKernels<math::Subtract>, {}, SubtractGradient);
  RegisterBoth({"broadcast_mul", "_sparse_broadcast_mul"},
               {"elemwise_mul", "_mul", "_Mul", "_sparse_elemwise_mul"}, "lhs * rhs.",
               kKernels<math::Multiply>, kInputs, MultiplyGradient);
  RegisterBoth({"broadcast_div", "_sparse_broadcast_div"},
               {"elemwise_div", "_div", "_Div", "_sparse_elemwise_div"},
               "lhs / rhs. Integers round towards zero, and give 0 where rhs is 0.",
               kKernels<math::Divide>, kInputs, DivideGradient);
  RegisterBoth({"broadcast_mod"}, {"_mod", "_Mod"},
               "The remainder of lhs / rhs, with the sign of rhs. It is 0 where rhs is 0.",
               kKernels<math::Modulo>, kInputs, ModuloGradient);
  RegisterBoth({"broadcast_power"}, {"_power", "_Power"}, "lhs to the power of rhs.",
               kKernels<math::Power>, kInputs, PowerGradient, Precision::kSingle);
  RegisterBoth({"broadcast_maximum"}, {"_maximum", "_Maximum"},
               "The larger of lhs and rhs, or NaN if either is.", kKernels<math::Maximum>, kInputs,
               [](GradientCall& call) { ChoiceGradient(call, "broadcast_greater_equal"); });
  RegisterBoth({"broadcast_minimum"}, {"_minimum", "_Minimum"},
               "The smaller of lhs and rhs, or NaN if either is.", kKernels<math::Minimum>, kInputs,
               [](GradientCall& call) { ChoiceGradient(call, "broadcast_lesser_equal"); });
  RegisterBoth({"broadcast_hypot"}, {"_hypot", "_Hypot"}, "sqrt(lhs^2 + rhs^2), without overflow.",
               kKernels<math::Hypot>, kInputs, HypotGradient, Precision::kSingle);

  Register<AddNParams>("add_n", "The sum of arrays of one shape.")
      .Aliases({"ElementWiseSum", "_sparse_add_n", "_sparse_ElementWiseSum"})
      .VariadicInputs({"args", "The arrays."})
      .InferShape(SameShapes)
      .Compute(AddNKernel)
      .Portable()
      .Elementwise()
      .Gradient(Saves{}, AddGradient);
}

void RegisterPredicates() {
  RegisterBoth({"broadcast_equal"}, {"_equal", "_Equal"}, "1 where lhs == rhs, else 0.",
               kKernels<math::Equal>);
  RegisterBoth({"broadcast_not_equal"}, {"_not_equal", "_Not_Equal"}, "1 where lhs != rhs, else 0.",
               kKernels<math::NotEqual>);
  RegisterBoth({"broadcast_greater"}, {"_greater", "_Greater"}, "1 where lhs > rhs, else 0.",
               kKernels<math::Greater>);
  RegisterBoth({"broadcast_greater_equal"}, {"_greater_equal", "_Greater_Equal"},
               "1 where lhs >= rhs, else 0.", kKernels<math::GreaterEqual>);
  RegisterBoth({"broadcast_lesser"}, {"_lesser", "_Lesser"}, "1 where lhs < rhs, else 0.",
               kKernels<math::Less>);
  RegisterBoth({"broadcast_lesser_equal"}, {"_lesser_equal", "_Lesser_Equal"},
               "1 where lhs <= rhs, else 0.", kKernels<math::LessEqual>);
  RegisterBoth({"broadcast_logical_and"}, {"_logical_and", "_Logical_And"},
               "1 where both lhs and rhs are nonzero, else 0.", kKernels<math::LogicalAnd>);
  RegisterBoth({"broadcast_logical_or"}, {"_logical_or", "_Logical_Or"},
               "1 where lhs or rhs is nonzero, else 0.", kKernels<math::LogicalOr>);
  RegisterBoth({"broadcast_logical_xor"}, {"_logical_xor", "_Logical_Xor"},
               "1 where just one of lhs and rhs is nonzero, else 0.", kKernels<math::LogicalXor>);
}

const OperatorFamily kFamily([] {
  RegisterArithmetic();
  RegisterPredicates();
});

}  // namespace
}  // namespace mxnet
