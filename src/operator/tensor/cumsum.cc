// Running sums.
#include "kernel/cpu/cumsum.h"

#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct CumsumParams {
  std::optional<int64_t> axis;
  std::optional<DType> dtype;

  static void Declare(Fields<CumsumParams>& fields) {
    fields.Optional("axis", &CumsumParams::axis, "None", "By default, the array is flattened.");
    fields.Optional("dtype", &CumsumParams::dtype, "None",
                    "The type to convert to first. By default that of a, or int64 for bool.");
  }
};

void InferCumsumShape(ShapeInference& shapes) {
  const std::optional<int64_t> axis = shapes.params<CumsumParams>().axis;
  if (!axis) {
    shapes.SetOutput(0, {shapes.input(0).size()});
    return;
  }
  SameShapes(shapes);
  if (shapes.input(0).has_rank()) NormalizeAxis(*axis, shapes.input(0).rank());
}

void InferCumsumType(TypeInference& types) {
  const DType input = types.input(0);
  types.SetOutput(0, types.params<CumsumParams>().dtype.value_or(
                         input == DType::kBool ? DType::kInt64 : input));
}

void CumsumKernel(const KernelCall& call) {
  const Tensor& output = call.outputs[0];
  const auto view = AxisView::Of(output.shape, call.params<CumsumParams>().axis.value_or(0));
  OnDevice<cpu::Copy>(call.inputs[0], output);
  OnDevice<cpu::RunningSums>(view, output);
}

void CumsumGradient(GradientCall& call) {
  const Attrs axis = {{"axis", call.params<CumsumParams>().axis.value_or(0)}};
  const Value sums = Call("_np_cumsum", {Call("reverse", {call.grad()}, axis)}, axis);
  const ArraySpec& input = call.input_spec(0);
  call.Set(0, Cast(Reshape(Call("reverse", {sums}, axis), input.shape), input.dtype));
}

const OperatorFamily kFamily([] {
  Register<CumsumParams>("_np_cumsum", "The running sums along an axis.")
      .Aliases({"cumsum"})
      .Inputs({{"a", "The array."}})
      .InferShape(InferCumsumShape)
      .InferType(InferCumsumType)
      .Compute(CumsumKernel)
      .Portable()
      .InplaceOption({0})
      .Gradient(Saves{}, CumsumGradient)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet
