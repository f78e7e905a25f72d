// Running sums.
#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/scalar.h"
#include "kernel/axis_view.h"
#include "kernel/cpu/convert.h"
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

template <class T>
void AccumulateInPlace(T* values, AxisView view) {
  // Integers add as unsigned ones, so that overflow wraps.
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  constexpr int64_t kBlock = 64;  // Adjacent lines advance together, to read memory in order.
  const int64_t blocks = (view.inner + kBlock - 1) / kBlock;
  const int64_t work = view.length * std::min(view.inner, kBlock);
  ParallelFor(view.outer * blocks, work, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = (task % blocks) * kBlock;
      const int64_t width = std::min(kBlock, view.inner - first);
      std::array<Sum, kBlock> sums{};
      T* row = values + (task / blocks * view.length * view.inner) + first;
      for (int64_t step = 0; step < view.length; ++step, row += view.inner) {
        for (int64_t i = 0; i < width; ++i) {
          sums[i] += ConvertValue<Sum>(row[i]);
          row[i] = ConvertValue<T>(sums[i]);
        }
      }
    }
  });
}

void CumsumKernel(const KernelCall& call) {
  const Tensor& output = call.outputs[0];
  const auto view = AxisView::Of(output.shape, call.params<CumsumParams>().axis.value_or(0));
  cpu::Copy(call.inputs[0], output);
  DispatchAll(output.dtype, [&]<class T>(T) { AccumulateInPlace(output.data<T>(), view); });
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
      .InplaceOption({0})
      .Gradient(Saves{}, CumsumGradient);
});

}  // namespace
}  // namespace mxnet
