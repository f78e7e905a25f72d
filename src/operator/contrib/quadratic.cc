// A small operator that shows the whole contract. docs/adding-an-operator.md walks through it.
#include "base/parallel.h"
#include "base/scalar.h"
#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct QuadraticParams {
  double a;
  double b;
  double c;

  static void Declare(Fields<QuadraticParams>& fields) {
    fields.Optional("a", &QuadraticParams::a, "0", "The factor of x squared.");
    fields.Optional("b", &QuadraticParams::b, "0", "The factor of x.");
    fields.Optional("c", &QuadraticParams::c, "0", "The constant.");
  }
};

void QuadraticKernel(const KernelCall& call) {
  const auto& [a, b, c] = call.params<QuadraticParams>();
  DispatchAll(call.outputs[0].dtype, [&]<class T>(T) {
    const T* x = call.inputs[0].data<T>();
    T* y = call.outputs[0].data<T>();
    ParallelFor(call.outputs[0].size(), 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const auto value = ConvertValue<double>(x[i]);
        y[i] = ConvertValue<T>((((a * value) + b) * value) + c);
      }
    });
  });
}

void QuadraticGradient(GradientCall& call) {
  const auto& params = call.params<QuadraticParams>();
  call.Set(0, call.grad() * ((call.input(0) * (2 * params.a)) + params.b));
}

const OperatorFamily kFamily([] {
  Register<QuadraticParams>("_contrib_quadratic", "a * x^2 + b * x + c for each element x.")
      .Inputs({{"data", "The values of x."}})
      .InferShape(SameShapes)
      .InferType(SameTypes)
      .Compute(QuadraticKernel)
      .WidenHalves()
      .Elementwise()
      .Gradient({.inputs = {0}}, QuadraticGradient);
});

}  // namespace
}  // namespace mxnet
