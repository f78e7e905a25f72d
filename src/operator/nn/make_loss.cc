// The parts from which symbols build losses of their own.
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

enum class Normalization : uint8_t { kBatch, kNone, kValid };

struct MakeLossParams {
  double grad_scale;
  double valid_thresh;
  Normalization normalization;

  static void Declare(Fields<MakeLossParams>& fields) {
    fields.Optional("grad_scale", &MakeLossParams::grad_scale, "1",
                    "The gradient of each element.");
    fields.Optional("valid_thresh", &MakeLossParams::valid_thresh, "0",
                    "Elements above this count as valid.");
    fields.Choice("normalization", &MakeLossParams::normalization, {"batch", "null", "valid"},
                  "null",
                  "Divide the gradient by the count of rows, or the count of valid elements.");
  }
};

Saves MakeLossSaves(const OpAttrs& attrs) {
  const bool counts = attrs.params<MakeLossParams>().normalization == Normalization::kValid;
  return counts ? Saves{.inputs = {0}} : Saves{};
}

void MakeLossGradient(GradientCall& call) {
  const auto& params = call.params<MakeLossParams>();
  const ArraySpec& spec = call.input_spec(0);
  if (params.normalization == Normalization::kValid) {
    const Value valid = CallWithScalar("_greater_scalar", call.input(0), params.valid_thresh);
    const Value count = Call("sum", {Cast(valid, ComputeDType(spec.dtype))});
    const Value share = params.grad_scale / CallWithScalar("_maximum_scalar", count, 1);
    call.Set(0, BroadcastTo(Cast(share, spec.dtype), spec.shape));
    return;
  }
  // As in MXNet, every axis but the last counts towards the batch.
  const bool by_batch = params.normalization == Normalization::kBatch && spec.shape.rank() > 0;
  const auto count = static_cast<double>(by_batch ? spec.shape.Size(0, spec.shape.rank() - 1) : 1);
  call.Set(0, Full(call.builder(), spec, params.grad_scale / count));
}

struct SmoothL1Params {
  double scalar;

  static void Declare(Fields<SmoothL1Params>& fields) {
    fields.Optional("scalar", &SmoothL1Params::scalar, "1", "Sigma.");
  }
};

double SigmaSquared(const WithAttrs& call) {
  const double sigma = call.params<SmoothL1Params>().scalar;
  return sigma * sigma;
}

const OperatorFamily kFamily([] {
  Register("make_loss", "A copy whose gradient is 1, whatever gradient reaches it.")
      .Aliases({"_sparse_make_loss"})
      .Inputs({{"data", "The loss."}})
      .Outputs({"loss"})
      .InferShape(SameShapes)
      .View()
      .Gradient(
          Saves{},
          [](GradientCall& call) { call.Set(0, Full(call.builder(), call.input_spec(0), 1)); })
      .DefeatsLossScaling()
      .MixedPrecision(Precision::kSingle);

  Register<MakeLossParams>("MakeLoss", "A copy whose gradient is fixed, whatever reaches it.")
      .Inputs({{"data", "The loss."}})
      .InferShape(SameShapes)
      .View()
      .Gradient(MakeLossSaves, MakeLossGradient)
      .DefeatsLossScaling()
      .MixedPrecision(Precision::kSingle);

  OfOneInput(Register<SmoothL1Params>(
                 "smooth_l1", "(sigma x)^2 / 2 where abs(x) < 1 / sigma^2, and linear beyond."))
      .Aliases({"_npx_smooth_l1"})
      .Compute([](const KernelCall& call) {
        const Tensor& output = call.outputs[0];
        Map<math::SmoothL1>(output, call.inputs[0],
                            cpu::Constant(SigmaSquared(call), output.dtype));
      })
      .Portable()
      .Gradient({.inputs = {0}},
                [](GradientCall& call) {
                  const Value slope = call.input(0) * SigmaSquared(call);
                  call.Set(0, call.grad() * Call("clip", {slope}, {{"a_min", -1}, {"a_max", 1}}));
                })
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet
