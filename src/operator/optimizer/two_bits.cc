// The two ends of a store's gradient compression.
#include "kernel/cpu/two_bits.h"

#include <cmath>

#include "kernel/math/two_bits.h"
#include "kernel/on_device.h"
#include "operator/inference.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct ThresholdParams {
  double threshold;

  static void Declare(Fields<ThresholdParams>& fields) {
    fields.Optional("threshold", &ThresholdParams::threshold, "0.5", "What a code stands for.");
  }
  float step() const { return static_cast<float>(threshold); }
  void Check() const {
    Require(step() > 0 && std::isfinite(step()), "threshold is ", threshold,
            "; expected a finite number above 0");
  }
};

void InferWordsShape(ShapeInference& shapes) {
  shapes.SetInput(1, shapes.input(0));
  shapes.SetInput(0, shapes.input(1));
  if (!shapes.input(0).known()) return;
  shapes.SetOutput(
      0, {SizeSum(shapes.input(0).size(), math::kCodesPerWord - 1) / math::kCodesPerWord});
}

void InferSumsShape(ShapeInference& shapes) {
  const Shape& words = shapes.input(0);
  if (!words.known()) return;
  Require(words.rank() == 2, "words has shape ", words, "; expected a row for each sender");
  shapes.SetOutput(0, {SizeProduct(words[1], math::kCodesPerWord)});
}

template <DType kInputs, DType kOutput>
void FixedTypes(TypeInference& types) {
  for (int i = 0; i < types.num_inputs(); ++i) types.SetInput(i, kInputs);
  types.SetOutput(0, kOutput);
}

void QuantizeKernel(const KernelCall& call) {
  OnDevice<cpu::QuantizeToTwoBits>(call.inputs[0], call.inputs[1],
                                   call.params<ThresholdParams>().step(), call.outputs[0]);
}

void SumKernel(const KernelCall& call) {
  OnDevice<cpu::SumTwoBits>(call.inputs[0], call.params<ThresholdParams>().step(), call.outputs[0]);
}

const OperatorFamily kFamily([] {
  Register<ThresholdParams>("_two_bit_encode",
                            "Rounds data + residual toward zero, to 0 or to plus or minus the "
                            "threshold, and packs 16 results in each int32.")
      .Inputs({{"data", "The gradient."}, {"residual", "What is still unsent. It is updated."}})
      .InferShape(InferWordsShape)
      .InferType(FixedTypes<DType::kFloat32, DType::kInt32>)
      .MutateInputs([](const OpAttrs&) { return Indices{1}; })
      .Compute(QuantizeKernel)
      .Portable()
      .StopGradient();

  Register<ThresholdParams>("_two_bit_sum", "The sum of the values that each row of words packs.")
      .Inputs({{"words", "A result of _two_bit_encode in each row."}})
      .InferShape(InferSumsShape)
      .InferType(FixedTypes<DType::kInt32, DType::kFloat32>)
      .Compute(SumKernel)
      .Portable()
      .StopGradient();
});

}  // namespace
}  // namespace mxnet
