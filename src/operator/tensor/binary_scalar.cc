// Functions of an array and a number.
#include <cmath>

#include "kernel/cpu/convert.h"
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

struct ScalarParams {
  Scalar scalar;
  bool is_int;

  static void Declare(Fields<ScalarParams>& fields) {
    fields.Optional("scalar", &ScalarParams::scalar, "1", "The number.");
    fields.Optional("is_int", &ScalarParams::is_int, "True",
                    "For integer data: whether the number is truncated to an integer. If not, the "
                    "result is float64.");
  }
};

Scalar ScalarOf(const WithAttrs& call) { return call.params<ScalarParams>().scalar; }

void InferScalarType(TypeInference& types) {
  const DType input = types.input(0);
  const DType output = types.output();
  const bool is_int = types.params<ScalarParams>().is_int;
  if (input == DType::kUnknown) {
    // Integers or bools may be behind an output of the widest types.
    if (output != (is_int ? DType::kInt64 : DType::kFloat64)) types.SetInput(0, output);
  } else if (!IsFloat(input) && !is_int) {
    types.SetOutput(0, DType::kFloat64);
  } else {
    types.SetOutput(0, input == DType::kBool ? DType::kInt64 : input);
  }
}

template <class Function>
void ScalarRightKernel(const KernelCall& call) {
  cpu::Constant scalar(ScalarOf(call), call.outputs[0].dtype);
  Map<Function>(call.outputs[0], call.inputs[0], scalar);
}

template <class Function>
void ScalarLeftKernel(const KernelCall& call) {
  cpu::Constant scalar(ScalarOf(call), call.outputs[0].dtype);
  Map<Function>(call.outputs[0], scalar, call.inputs[0]);
}

// The number is first rounded as the data was, so that a float16 0.1 equals 0.1.
template <class Function>
void ComparisonKernel(const KernelCall& call) {
  const DType dtype = call.outputs[0].dtype;
  Scalar number = ScalarOf(call);
  if (dtype == DType::kFloat16) number = Scalar::Real(ConvertValue<double>(number.As<Float16>()));
  if (dtype == DType::kBFloat16) number = Scalar::Real(ConvertValue<double>(number.As<BFloat16>()));
  Map<Function>(call.outputs[0], call.inputs[0], cpu::Constant(number, dtype));
}

// Squares, and the first powers in their gradients, are too common to leave to pow.
void PowerKernel(const KernelCall& call) {
  const double exponent = ScalarOf(call).real;
  if (exponent == 1) {
    OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]);
  } else if (exponent == 2) {
    UnaryKernel<math::Square>(call);
  } else {
    ScalarRightKernel<math::Power>(call);
  }
}

// The input in the dtype of the output, which is wider for some integer data.
Value Data(const GradientCall& call) { return Cast(call.input(0), call.output_spec().dtype); }

void SetGradient(GradientCall& call, Value gradient) {
  call.Set(0, Cast(gradient, call.input_spec(0).dtype));
}

void PassGradient(GradientCall& call) { SetGradient(call, call.grad()); }

// For an operator that is linear in the array.
void SelfAdjointGradient(GradientCall& call) {
  SetGradient(call, Call(call.attrs.op().name, {call.grad()}, call.attrs.text()));
}

// Multiplies the gradient by another operator of this family, applied to the same operands.
Value GradientTimes(const GradientCall& call, std::string_view name) {
  return call.grad() * CallWithScalar(name, Data(call), ScalarOf(call));
}

void PowerGradient(GradientCall& call) {
  const double exponent = ScalarOf(call).real;
  if (exponent == 0) return;
  const Value lowered =
      exponent == 2 ? Data(call) : CallWithScalar("_power_scalar", Data(call), exponent - 1);
  SetGradient(call, call.grad() * lowered * exponent);
}

OpDefinition Define(std::string_view name, std::string_view doc, FCompute compute) {
  return OfOneInput(Register<ScalarParams>(name, doc))
      .InferType(InferScalarType)
      .Compute(compute)
      .Portable();
}

OpDefinition Define(std::string_view name, std::string_view alias, std::string_view doc,
                    FCompute compute) {
  return Define(name, doc, compute).Aliases({alias});
}

void RegisterArithmetic() {
  constexpr Saves kInput = {.inputs = {0}};
  Define("_plus_scalar", "_PlusScalar", "data + scalar.", ScalarRightKernel<math::Add>)
      .Gradient(Saves{}, PassGradient);
  Define("_minus_scalar", "_MinusScalar", "data - scalar.", ScalarRightKernel<math::Subtract>)
      .Gradient(Saves{}, PassGradient);
  Define("_scatter_plus_scalar", "data + scalar, for the elements that data stores.",
         ScalarRightKernel<math::Add>)
      .Gradient(Saves{}, PassGradient);
  Define("_scatter_minus_scalar", "data - scalar, for the elements that data stores.",
         ScalarRightKernel<math::Subtract>)
      .Gradient(Saves{}, PassGradient);
  Define("_rminus_scalar", "_RMinusScalar", "scalar - data.", ScalarLeftKernel<math::Subtract>)
      .Gradient(Saves{}, [](GradientCall& call) { SetGradient(call, -call.grad()); });
  Define("_mul_scalar", "_MulScalar", "data * scalar.", ScalarRightKernel<math::Multiply>)
      .Gradient(Saves{}, SelfAdjointGradient);
  Define("_div_scalar", "_DivScalar", "data / scalar.", ScalarRightKernel<math::Divide>)
      .Gradient(Saves{}, SelfAdjointGradient);
  Define("_rdiv_scalar", "_RDivScalar", "scalar / data.", ScalarLeftKernel<math::Divide>)
      .Gradient(kInput,
                [](GradientCall& call) {
                  SetGradient(call, -GradientTimes(call, "_rdiv_scalar") / Data(call));
                })
      .MixedPrecision(Precision::kSingle);
  Define("_mod_scalar", "_ModScalar", "data modulo scalar.", ScalarRightKernel<math::Modulo>)
      .Work(ElementwiseWork<math::Modulo>)
      .Gradient(Saves{}, PassGradient);
  Define("_rmod_scalar", "_RModScalar", "scalar modulo data.", ScalarLeftKernel<math::Modulo>)
      .Work(ElementwiseWork<math::Modulo>)
      .Gradient(kInput, [](GradientCall& call) {
        SetGradient(call, -call.grad() * Call("floor", {ScalarOf(call).real / Data(call)}));
      });
  Define("_power_scalar", "_PowerScalar", "data to the power of scalar.", PowerKernel)
      .Work(ElementwiseWork<math::Power>)
      .Gradient(kInput, PowerGradient)
      .MixedPrecision(Precision::kSingle);
  Define("_rpower_scalar", "_RPowerScalar", "scalar to the power of data.",
         ScalarLeftKernel<math::Power>)
      .Work(ElementwiseWork<math::Power>)
      .Gradient({.outputs = {0}},
                [](GradientCall& call) {
                  SetGradient(call, call.grad() * call.output() * std::log(ScalarOf(call).real));
                })
      .MixedPrecision(Precision::kSingle);
  Define("_maximum_scalar", "_MaximumScalar", "The larger of data and scalar.",
         ScalarRightKernel<math::Maximum>)
      .Gradient(kInput, [](GradientCall& call) {
        SetGradient(call, GradientTimes(call, "_greater_equal_scalar"));
      });
  Define("_minimum_scalar", "_MinimumScalar", "The smaller of data and scalar.",
         ScalarRightKernel<math::Minimum>)
      .Gradient(kInput, [](GradientCall& call) {
        SetGradient(call, GradientTimes(call, "_lesser_equal_scalar"));
      });
  Define("_hypot_scalar", "_HypotScalar", "sqrt(data^2 + scalar^2), without overflow.",
         ScalarRightKernel<math::Hypot>)
      .Work(ElementwiseWork<math::Hypot>)
      .Gradient(
          {.inputs = {0}, .outputs = {0}},
          [](GradientCall& call) { SetGradient(call, call.grad() * Data(call) / call.output()); })
      .MixedPrecision(Precision::kSingle);
}

template <class Function>
void DefinePredicate(std::string_view name, std::string_view alias, std::string_view doc) {
  Define(name, alias, doc, ComparisonKernel<Function>).StopGradient();
}

void RegisterPredicates() {
  DefinePredicate<math::Equal>("_equal_scalar", "_EqualScalar", "1 where data == scalar, else 0.");
  DefinePredicate<math::NotEqual>("_not_equal_scalar", "_NotEqualScalar",
                                  "1 where data != scalar, else 0.");
  DefinePredicate<math::Greater>("_greater_scalar", "_GreaterScalar",
                                 "1 where data > scalar, else 0.");
  DefinePredicate<math::GreaterEqual>("_greater_equal_scalar", "_GreaterEqualScalar",
                                      "1 where data >= scalar, else 0.");
  DefinePredicate<math::Less>("_lesser_scalar", "_LesserScalar", "1 where data < scalar, else 0.");
  DefinePredicate<math::LessEqual>("_lesser_equal_scalar", "_LesserEqualScalar",
                                   "1 where data <= scalar, else 0.");
  DefinePredicate<math::LogicalAnd>("_logical_and_scalar", "_LogicalAndScalar",
                                    "1 where both data and scalar are nonzero, else 0.");
  DefinePredicate<math::LogicalOr>("_logical_or_scalar", "_LogicalOrScalar",
                                   "1 where data or scalar is nonzero, else 0.");
  DefinePredicate<math::LogicalXor>("_logical_xor_scalar", "_LogicalXorScalar",
                                    "1 where just one of data and scalar is nonzero, else 0.");
}

const OperatorFamily kFamily([] {
  RegisterArithmetic();
  RegisterPredicates();
});

}  // namespace
}  // namespace mxnet
