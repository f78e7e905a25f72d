// What training does to all of a network's arrays at once, between the steps.
#include "kernel/cpu/update.h"
#include "kernel/on_device.h"
#include "operator/inference.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct ArraysParams {
  int64_t num_arrays;

  static void Declare(Fields<ArraysParams>& fields) {
    fields.Required("num_arrays", &ArraysParams::num_arrays, "The number of arrays.");
  }
};

void InferSumTypes(TypeInference& types) {
  for (int i = 0; i < types.num_inputs(); ++i) {
    Require(types.input(i) == DType::kUnknown || IsFloat(types.input(i)), "input ", i, " is ",
            types.input(i), "; expected a floating-point dtype");
  }
  types.SetOutput(0, DType::kFloat32);
}

void SumsKernel(const KernelCall& call) {
  OnDevice<cpu::MeasureEach>(cpu::Measure::kSumOfSquares, call.inputs, call.outputs[0]);
}

Indices AllInputs(const OpAttrs& attrs) {
  Indices all;
  for (int i = 0; i < attrs.num_inputs(); ++i) all.push_back(i);
  return all;
}

void ResetKernel(const KernelCall& call) {
  OnDevice<cpu::FillWithZeros>(call.inputs);
  OnDevice<cpu::FillWithZeros>(call.outputs);
}

const OperatorFamily kFamily([] {
  Register<ArraysParams>("multi_sum_sq", "The sum of the squares of each array, in float32.")
      .VariadicInputs({"data", "The arrays."}, "num_arrays")
      .Names([](const OpAttrs& /*attrs*/, int index) { return Text("array_", index); }, nullptr)
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, {shapes.num_inputs()}); })
      .InferType(InferSumTypes)
      .Compute(SumsKernel)
      .Portable()
      .MixedPrecision(Precision::kAsGiven);

  // The runtime places and runs a call by its outputs, so there is a hidden one.
  Register<ArraysParams>("reset_arrays", "Sets the arrays to zero, in place.")
      .VariadicInputs({"data", "The arrays."}, "num_arrays")
      .Outputs({"done"}, [](const OpAttrs&) { return 0; })
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, {1}); })
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kFloat32); })
      .MutateInputs(AllInputs)
      .Compute(ResetKernel)
      .Portable()
      .StopGradient()
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet
