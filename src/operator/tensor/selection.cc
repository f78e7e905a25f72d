// Choosing between values: clip and where.
#include "kernel/cpu/convert.h"
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

struct ClipParams {
  Scalar a_min;
  Scalar a_max;

  static void Declare(Fields<ClipParams>& fields) {
    fields.Required("a_min", &ClipParams::a_min, "The lowest value kept.");
    fields.Required("a_max", &ClipParams::a_max, "The highest value kept.");
  }
};

template <class Function, class... Inputs>
void MapWithBounds(const KernelCall& call, const Inputs&... inputs) {
  const Tensor& output = call.outputs[0];
  cpu::Constant low(call.params<ClipParams>().a_min, output.dtype);
  cpu::Constant high(call.params<ClipParams>().a_max, output.dtype);
  Map<Function>(output, inputs..., low, high);
}

void SetClipGradient(GradientCall& call, Value data) {
  if (call.needs(0)) call.Set(0, Call("_backward_clip", {call.grad(), data}, call.attrs.text()));
}

void InferWhereShape(ShapeInference& shapes) {
  const Shape& condition = shapes.input(0);
  shapes.SetInput(2, shapes.input(1));
  shapes.SetOutput(0, shapes.input(2));
  if (condition.rank() > 1) shapes.SetOutput(0, condition);
  Shape shape = shapes.output();
  if (condition.rank() == 1 && shape.rank() > 1) {
    shapes.SetInput(0, {shape[0]});
    shape[0] = condition[0];
  } else {
    shapes.SetInput(0, shape);
    shape = condition.rank() == 1 && !shape.has_rank() ? shape : condition;
  }
  shapes.SetInput(1, shape);
  shapes.SetInput(2, shape);
  shapes.SetOutput(0, shape);
}

void InferWhereType(TypeInference& types) {
  types.SetInput(2, types.input(1));
  types.SetOutput(0, types.input(2));
  types.SetInput(1, types.output());
  types.SetInput(2, types.output());
  if (types.input(0) == DType::kUnknown) types.SetInput(0, types.output());
}

void WhereKernel(const KernelCall& call) {
  const Tensor& output = call.outputs[0];
  Tensor condition = call.inputs[0];
  Dims padded = condition.shape.dims();
  padded.resize(output.shape.rank(), 1);
  condition.shape = padded;
  storage::Buffer flags;
  if (condition.dtype != output.dtype) {  // Converted to that, a small condition could become 0.
    flags = call.scratch.Take<bool>(condition.size());
    const Tensor converted = {flags.data(), condition.shape, DType::kBool};
    OnDevice<cpu::Copy>(condition, converted);
    condition = converted;
  }
  Map<math::Select>(output, condition, call.inputs[1], call.inputs[2]);
}

void WhereGradient(GradientCall& call) {
  const Value zeros = FullLike(call.grad(), 0);
  if (call.needs(1)) call.Set(1, Call("where", {call.input(0), call.grad(), zeros}));
  if (call.needs(2)) call.Set(2, Call("where", {call.input(0), zeros, call.grad()}));
}

const OperatorFamily kFamily([] {
  OfOneInput(Register<ClipParams>("clip", "Limits the values to a range."))
      .Aliases({"_sparse_clip"})
      .Compute([](const KernelCall& call) { MapWithBounds<math::Clip>(call, call.inputs[0]); })
      .Portable()
      .Gradient({.inputs = {0}}, [](GradientCall& call) { SetClipGradient(call, call.input(0)); });

  // Fused, because ReLU6 is a clip.
  Register<ClipParams>("_backward_clip", "The gradient where data is in the range, else 0.")
      .Inputs({{"grad", "The gradient of the output."}, {"data", "The input of clip."}})
      .InferShape(SameShapes)
      .Compute([](const KernelCall& call) {
        MapWithBounds<math::ClipGradient>(call, call.inputs[0], call.inputs[1]);
      })
      .Portable()
      .Elementwise()
      .Gradient({.inputs = {1}}, [](GradientCall& call) { SetClipGradient(call, call.input(1)); });

  Register("where", "x where the condition is nonzero, and y elsewhere.")
      .Aliases({"_sparse_where"})
      .Inputs({{"condition", "Of the shape of x, or a vector that picks along its first axis."},
               {"x", "The values for a true condition."},
               {"y", "The values for a false condition."}})
      .InferShape(InferWhereShape)
      .InferType(InferWhereType)
      .Compute(WhereKernel)
      .Portable()
      .ResourceRequest(NeedsScratch)
      .Elementwise()
      .Gradient({.inputs = {0}}, WhereGradient)
      .MixedPrecision(Precision::kWidest, {1, 2});
});

}  // namespace
}  // namespace mxnet
