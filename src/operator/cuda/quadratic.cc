#include "kernel/cuda/jit/element_program.h"
#include "ndarray/ndarray.h"
#include "operator/gpu_kernels.h"
#include "operator/parameter_text.h"

namespace mxnet::cuda {
namespace {

// By Horner's rule, in float64 as on the CPU.
void QuadraticKernel(const KernelCallEx& call) {
  constexpr DType kWide = DType::kFloat64;
  const Tensor output = call.outputs[0].tensor();
  ElementProgram program(output.size());
  const auto parameter = [&](std::string_view key) {
    double value = 0;
    Require(ParseValue(TextOf(call.attrs, key), value), "cannot read ", key);
    return program.Number(Scalar::Real(value), kWide);
  };
  const int x = program.Load(call.inputs[0].tensor(), output.shape);
  int y = parameter("a");
  for (const char* key : {"b", "c"}) {
    const int product = program.Apply<math::Multiply>({y, x}, kWide);
    y = program.Apply<math::Add>({product, parameter(key)}, kWide);
  }
  program.Store(y, output);
  program.Run();
}

const AttachedKernel kQuadratic("_contrib_quadratic", QuadraticKernel, {.takes_halves = true});

}  // namespace
}  // namespace mxnet::cuda
