// Selecting by coordinates. `indices[m, ...]` is the position along axis m, for the first few axes.
// Negative positions count from the end, and others that are out of range are errors.
#include "kernel/cpu/convert.h"
#include "kernel/cpu/gather.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

Shape SelectedShape(const Shape& whole, const Shape& indices) {
  if (!indices.has_rank()) return {};
  Require(indices.rank() >= 2, "the indices have shape ", indices, "; expected 2 or more axes");
  if (!whole.has_rank() || indices[0] == kUnknownDim) return {};
  Require(indices[0] <= whole.rank(), "the indices have shape ", indices, ", which gives ",
          indices[0], " coordinates for an array of shape ", whole);
  return Spliced(whole, 0, static_cast<int>(indices[0]), DimsOf(indices, 1, indices.rank()));
}

// The coordinates as positions along one axis that merges those they refer to.
class Coordinates {
 public:
  Coordinates(const Tensor& indices, const Shape& whole, const Scratch& scratch) {
    const auto axes = static_cast<int>(indices.shape[0]);
    const int64_t count = indices.shape.Size(1, indices.shape.rank());
    buffer_ = scratch.Take<int64_t>(count);
    auto* merged = buffer_.data<int64_t>();
    OnDevice<cpu::ReadCoordinates>(indices, whole, scratch, merged);
    selection_ = {.size = whole.Size(0, axes),
                  .inner = whole.Size(axes, whole.rank()),
                  .positions = std::span(merged, count)};
  }

  const cpu::Selection& selection() const { return selection_; }

 private:
  storage::Buffer buffer_;
  cpu::Selection selection_;
};

void GatherKernel(const KernelCall& call) {
  const Coordinates coordinates(call.inputs[1], call.inputs[0].shape, call.scratch);
  OnDevice<cpu::Gather>(call.inputs[0], coordinates.selection(), call.outputs[0]);
}

void GatherGradient(GradientCall& call) {
  if (!call.needs(0)) return;
  call.Set(0, Call("_backward_gather_nd", {call.grad(), call.input(1)},
                   {{"shape", call.input_spec(0).shape}}));
}

struct ScatterParams {
  Dims shape;

  static void Declare(Fields<ScatterParams>& fields) {
    fields.Required("shape", &ScatterParams::shape, "The shape of the result.");
  }

  void Check() const { Require(Shape(shape).known(), "the shape ", shape, " has a negative size"); }
};

// The last two inputs are the values and the indices.
void InferScatter(ShapeInference& shapes) {
  const int values = shapes.num_inputs() - 2;
  shapes.SetOutput(0, shapes.params<ScatterParams>().shape);
  shapes.SetInput(values, SelectedShape(shapes.output(), shapes.input(values + 1)));
}

template <auto kScatter>
void ScatterKernel(const KernelCall& call) {
  const Coordinates coordinates(call.inputs[1], call.outputs[0].shape, call.scratch);
  OnDevice<cpu::Fill>(call.outputs[0], Scalar::Integer(0));
  OnDevice<kScatter>(call.inputs[0], coordinates.selection(), call.outputs[0]);
}

OpDefinition RegisterScatter(std::string_view name, std::string_view doc) {
  return Register<ScatterParams>(name, doc)
      .Inputs({{"data", "The values."}, {"indices", "Their coordinates, along the first axis."}})
      .InferShape(InferScatter)
      .InferType(TypeOfFirstInput)
      .ResourceRequest(NeedsScratch)
      .Gradient({.inputs = {1}},
                [](GradientCall& call) {
                  if (call.needs(0)) call.Set(0, Call("gather_nd", {call.grad(), call.input(1)}));
                })
      .MixedPrecision(Precision::kAsGiven);
}

void SetKernel(const KernelCall& call) {
  // The indices are checked first, so that a bad one leaves the array as it was.
  const Coordinates coordinates(call.inputs[2], call.outputs[0].shape, call.scratch);
  OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]);
  OnDevice<cpu::Scatter>(call.inputs[1], coordinates.selection(), call.outputs[0]);
}

void SetGradient(GradientCall& call) {
  if (call.needs(1)) call.Set(1, Call("gather_nd", {call.grad(), call.input(2)}));
  if (!call.needs(0)) return;
  const Value zeros = Full(call.builder(), call.input_spec(1), 0);
  call.Set(0, Call("_scatter_set_nd", {call.grad(), zeros, call.input(2)}, call.attrs.text()));
}

const OperatorFamily kFamily([] {
  Register("gather_nd", "The elements or slices of an array at given coordinates.")
      .Aliases({"_npi_gather_nd", "_npx_gather_nd"})
      .Inputs({{"data", "The array."}, {"indices", "The coordinates, along the first axis."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, SelectedShape(shapes.input(0), shapes.input(1)));
      })
      .InferType(TypeOfFirstInput)
      .Compute(GatherKernel)
      .Portable({.waits = Always})
      .ResourceRequest(NeedsScratch)
      .Work(WorkOfOutput)
      .Gradient({.inputs = {1}}, GatherGradient)
      .MixedPrecision(Precision::kAsGiven);

  RegisterScatter("scatter_nd",
                  "Zeros, with values at given coordinates. The last of several stays.")
      .Compute(ScatterKernel<cpu::Scatter>)
      .Portable({.waits = Always});

  RegisterScatter("_backward_gather_nd", "Zeros, with values added at given coordinates.")
      .Compute(ScatterKernel<cpu::ScatterAdd>)
      .Portable({.takes_halves = true, .waits = Always})
      .WidenHalves();

  Register<ScatterParams>("_scatter_set_nd", "An array with new values at given coordinates.")
      .Aliases({"_npi_scatter_set_nd"})
      .Inputs({{"lhs", "The array."},
               {"rhs", "The new values."},
               {"indices", "Their coordinates, along the first axis."}})
      .InferShape([](ShapeInference& shapes) {
        InferScatter(shapes);
        shapes.SetInput(0, shapes.output());
      })
      .InferType([](TypeInference& types) {
        TypeOfFirstInput(types);
        types.SetInput(1, types.output());
      })
      .Compute(SetKernel)
      .Portable({.waits = Always})
      .ResourceRequest(NeedsScratch)
      .InplaceOption({0})
      .Gradient({.inputs = {2}}, SetGradient)
      .MixedPrecision(Precision::kWidest, {0, 1});
});

}  // namespace
}  // namespace mxnet
