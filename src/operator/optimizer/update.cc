// The steps of SGD and Adam. Each updates its state in place, and the weight if that is `out`.
#include "kernel/cpu/update.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "operator/inference.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

// MXNet's signatures put an optimizer's own parameters between the rate and the rest.
struct StepParams : cpu::StepSettings {
  bool lazy_update;

  template <class Params>
  static void DeclareRate(Fields<Params>& fields) {
    fields.Required("lr", &StepParams::learning_rate, "The learning rate.");
  }

  template <class Params>
  static void DeclareRest(Fields<Params>& fields) {
    fields.Optional("wd", &StepParams::weight_decay, "0",
                    "The multiple of the weight that is added to the gradient.");
    fields.Optional("rescale_grad", &StepParams::gradient_scale, "1", "A factor for the gradient.");
    fields.Optional("clip_gradient", &StepParams::gradient_limit, "-1",
                    "The largest magnitude of the rescaled gradient. If negative, there is none.");
    fields.Optional("lazy_update", &StepParams::lazy_update, "True",
                    "Update only the rows that a sparse gradient has. A dense one has them all.");
  }

  static void Declare(Fields<StepParams>& fields) {
    DeclareRate(fields);
    DeclareRest(fields);
  }
};

struct MomentumParams : StepParams {
  double momentum;

  static void Declare(Fields<MomentumParams>& fields) {
    DeclareRate(fields);
    fields.Optional("momentum", &MomentumParams::momentum, "0", "The share of `mom` that is kept.");
    DeclareRest(fields);
  }
};

struct AdamParams : StepParams, cpu::AdamSettings {
  static void Declare(Fields<AdamParams>& fields) {
    DeclareRate(fields);
    fields.Optional("beta1", &AdamParams::beta1, "0.9", "The share of `mean` that is kept.");
    fields.Optional("beta2", &AdamParams::beta2, "0.999", "The share of `var` that is kept.");
    fields.Optional("epsilon", &AdamParams::epsilon, "1e-8", "Added to the root of `var`.");
    DeclareRest(fields);
  }
};

// Every input after the weight and the gradient.
Indices States(const OpAttrs& attrs) {
  Indices states;
  for (int i = 2; i < attrs.num_inputs(); ++i) states.push_back(i);
  return states;
}

void InferMixedTypes(TypeInference& types) {
  for (const DType dtype : {types.input(0), types.input(1), types.output()}) {
    Require(dtype == DType::kUnknown || IsFloat(dtype), "got ", dtype,
            "; expected a floating-point dtype");
    types.SetInput(0, dtype);
  }
  types.SetInput(1, types.input(0));
  types.SetOutput(0, types.input(0));
  for (const int state : States(types.attrs)) types.SetInput(state, DType::kFloat32);
}

Tensor Part(const Tensor& tensor, int64_t first, int64_t count) {
  return {static_cast<std::byte*>(tensor.address) + (first * ElementSize(tensor.dtype)),
          {count},
          tensor.dtype};
}

// Runs `step(master, grad, first)` on the float32 copy of the weight, which is the last input. The
// blocks are small enough to stay in the cache between widening, the step and narrowing.
void StepInMixedPrecision(const KernelCall& call,
                          FunctionRef<void(const Tensor&, const Tensor&, int64_t)> step) {
  constexpr int64_t kBlock = 2048;
  ParallelFor(call.outputs[0].size(), 4, [&](int64_t begin, int64_t end) {
    std::array<float, kBlock> widened;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t count = std::min(kBlock, end - first);
      const Tensor grad = {widened.data(), {count}, DType::kFloat32};
      const Tensor master = Part(call.inputs.back(), first, count);
      cpu::Copy(Part(call.inputs[1], first, count), grad);
      step(master, grad, first);
      cpu::Copy(master, Part(call.outputs[0], first, count));
    }
  });
}

void MixedSgdKernel(const KernelCall& call) {
  const auto& params = call.params<StepParams>();
  StepInMixedPrecision(call, [&](const Tensor& master, const Tensor& grad, int64_t /*first*/) {
    cpu::SgdStep(params, master, grad, master);
  });
}

void MixedMomentumKernel(const KernelCall& call) {
  const auto& params = call.params<MomentumParams>();
  StepInMixedPrecision(call, [&](const Tensor& master, const Tensor& grad, int64_t first) {
    const Tensor velocity = Part(call.inputs[2], first, grad.size());
    cpu::MomentumStep(params, params.momentum, master, grad, velocity, master);
  });
}

template <class Params>
OpDefinition RegisterStep(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc).InferShape(SameShapes).MutateInputs(States).InplaceOption({0});
}

constexpr InputInfo kWeight = {"weight", "The weight."};
constexpr InputInfo kGrad = {"grad", "Its gradient."};
constexpr InputInfo kVelocity = {"mom", "The last change of the weight, updated in place."};
constexpr InputInfo kMaster = {"weight32", "The weight in float32, updated in place."};

const OperatorFamily kFamily([] {
  RegisterStep<StepParams>("sgd_update", "The weight after a step of gradient descent.")
      .Aliases({"_sparse_sgd_update"})
      .Inputs({kWeight, kGrad})
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        cpu::SgdStep(call.params<StepParams>(), call.inputs[0], call.inputs[1], call.outputs[0]);
      })
      .WidenHalves();

  RegisterStep<MomentumParams>("sgd_mom_update",
                               "The weight after a step of gradient descent with momentum.")
      .Aliases({"_sparse_sgd_mom_update"})
      .Inputs({kWeight, kGrad, kVelocity})
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        const auto& params = call.params<MomentumParams>();
        cpu::MomentumStep(params, params.momentum, call.inputs[0], call.inputs[1], call.inputs[2],
                          call.outputs[0]);
      })
      .WidenHalves();

  RegisterStep<StepParams>("mp_sgd_update", "As sgd_update, on a float32 copy of the weight.")
      .Inputs({kWeight, kGrad, kMaster})
      .InferType(InferMixedTypes)
      .Compute(MixedSgdKernel);

  RegisterStep<MomentumParams>("mp_sgd_mom_update",
                               "As sgd_mom_update, on a float32 copy of the weight.")
      .Inputs({kWeight, kGrad, kVelocity, kMaster})
      .InferType(InferMixedTypes)
      .Compute(MixedMomentumKernel);

  RegisterStep<AdamParams>("adam_update",
                           "The weight after a step of Adam. `lr` includes any bias correction.")
      .Aliases({"_sparse_adam_update"})
      .Inputs({kWeight,
               kGrad,
               {"mean", "The moving mean of the gradient, updated in place."},
               {"var", "The moving mean of its square, updated in place."}})
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        const auto& params = call.params<AdamParams>();
        cpu::AdamStep(params, params, call.inputs[0], call.inputs[1], call.inputs[2],
                      call.inputs[3], call.outputs[0]);
      })
      .WidenHalves();
});

}  // namespace
}  // namespace mxnet
