// Dropout is a composition, so that outside training it leaves nothing in a plan.
#include "kernel/cpu/random.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct RateParams {
  double p;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("p", &RateParams::p, "0.5", "The probability that an element is dropped.");
  }

  void Check() const { Require(p >= 0 && p <= 1, "p is ", p, "; expected a number from 0 to 1"); }
};

enum class DropoutMode : uint8_t { kTraining, kAlways };

struct DropoutParams : RateParams {
  DropoutMode mode;
  Dims axes;
  std::optional<bool> cudnn_off;

  static void Declare(Fields<DropoutParams>& fields) {
    RateParams::Declare(fields);
    fields.Choice("mode", &DropoutParams::mode, {"training", "always"}, "training",
                  "When elements are dropped.");
    fields.Optional("axes", &DropoutParams::axes, "()", "The axes that share one draw.");
    fields.Optional("cudnn_off", &DropoutParams::cudnn_off, "False", "On a GPU, avoid cuDNN.");
  }
};

void InferWithMask(ShapeInference& shapes, const Dims& shared_axes) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  Shape mask = shapes.output();
  if (!mask.has_rank()) return;
  for (const int64_t axis : shared_axes) mask[NormalizeAxis(axis, mask.rank())] = 1;
  shapes.SetOutput(1, mask);
}

void InferFloat(TypeInference& types) {
  TypeOfFirstInput(types);
  RequireFloat(types.output());
}

void InferTypesWithMask(TypeInference& types) {
  InferFloat(types);
  types.SetOutput(1, DType::kUint8);
}

void Dropout(CompositionCall& call) {
  const auto& params = call.params<DropoutParams>();
  const Value input = call.input(0);
  const ArraySpec& mask = call.output_spec(1);
  if (params.p == 0 || (params.mode == DropoutMode::kTraining && !call.is_train())) {
    call.Set(0, input);
    call.Set(1, Full(call.builder(), mask, 1));
    return;
  }
  const bool shares = mask.shape != input.shape();
  const Value subject = shares ? Full(call.builder(), {mask.shape, input.dtype()}, 1) : input;
  const Values dropped = CallAll("_dropout", {subject}, {{"p", params.p}});
  call.Set(0, shares ? input * dropped[0] : dropped[0]);
  call.Set(1, dropped[1]);
}

const OperatorFamily kFamily([] {
  Register<DropoutParams>("Dropout",
                          "Sets random elements to 0, and scales the others to keep the mean.")
      .Aliases({"_npx_dropout"})
      .Inputs({{"data", "The array."}})
      .Outputs({"output", "mask"}, OneVisibleOutput)
      .InferShape([](ShapeInference& shapes) {
        InferWithMask(shapes, shapes.params<DropoutParams>().axes);
      })
      .InferType(InferTypesWithMask)
      .Compose(Dropout);

  Register<RateParams>("_dropout", "Dropout with a draw for each element, in any mode.")
      .Inputs({{"data", "The array."}})
      .Outputs({"output", "mask"}, OneVisibleOutput)
      .InferShape([](ShapeInference& shapes) { InferWithMask(shapes, {}); })
      .InferType(InferTypesWithMask)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::DrawAndApplyMask>(call.random, call.params<RateParams>().p, call.inputs[0],
                                        call.outputs[1], call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .ResourceRequest(NeedsRandom)
      .WidenHalves()
      .Elementwise()
      .Gradient({.outputs = {1}}, [](GradientCall& call) {
        call.Set(0, Call("_dropout_with_mask", {call.grad(), call.output(1)}, call.attrs.text()));
      });

  Register<RateParams>("_dropout_with_mask", "Dropout with a mask that was drawn before.")
      .Inputs({{"data", "The array."}, {"mask", "1 for each element that is kept, otherwise 0."}})
      .InferShape(SameShapes)
      .InferType([](TypeInference& types) {
        InferFloat(types);
        types.SetInput(1, DType::kUint8);
      })
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::ApplyMask>(call.params<RateParams>().p, call.inputs[0], call.inputs[1],
                                 call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .WidenHalves()
      .Elementwise()
      .Gradient({.inputs = {1}}, [](GradientCall& call) {
        call.Set(0, Call("_dropout_with_mask", {call.grad(), call.input(1)}, call.attrs.text()));
      });
});

}  // namespace
}  // namespace mxnet
