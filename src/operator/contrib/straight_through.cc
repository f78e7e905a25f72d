// Operators whose gradient is chosen, not derived: for quantised and adversarial training.
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

struct MultiplierParams {
  Scalar scalar;
  bool is_int;

  static void Declare(Fields<MultiplierParams>& fields) {
    fields.Optional("scalar", &MultiplierParams::scalar, "1", "The factor of the gradient.");
    fields.Optional("is_int", &MultiplierParams::is_int, "True",
                    "For integer data: whether the factor is truncated to an integer.");
  }
};

void MultiplierGradient(GradientCall& call) {
  call.Set(0, Cast(Call("_mul_scalar", {call.grad()}, call.attrs.text()), call.grad().dtype()));
}

void PassGradient(GradientCall& call) { call.Set(0, call.grad()); }

const OperatorFamily kFamily([] {
  OfOneInput(Register<MultiplierParams>("_contrib_gradientmultiplier",
                                        "A copy of the array, whose gradient is scaled."))
      .Compose([](CompositionCall& call) { call.Set(0, call.input(0)); })
      .Gradient(Saves{}, MultiplierGradient);

  OfOneInput(Register("_contrib_round_ste", "As round, but the gradient passes unchanged."))
      .Aliases({"_sparse__contrib_round_ste"})
      .Compose([](CompositionCall& call) { call.Set(0, Call("round", {call.input(0)})); })
      .Gradient(Saves{}, PassGradient);

  OfOneInput(Register("_contrib_sign_ste", "As sign, but the gradient passes unchanged."))
      .Aliases({"_sparse__contrib_sign_ste"})
      .Compose([](CompositionCall& call) { call.Set(0, Call("sign", {call.input(0)})); })
      .Gradient(Saves{}, PassGradient);
});

}  // namespace
}  // namespace mxnet
