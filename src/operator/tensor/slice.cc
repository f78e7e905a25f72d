// Reading and writing evenly spaced parts of an array.
#include "operator/tensor/slice.h"

#include "kernel/cpu/convert.h"
#include "kernel/cpu/region.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

void CopySlice(const KernelCall& call, const SliceParams& slice) {
  OnDevice<cpu::CopyRegion>(call.inputs[0], slice.RegionOf(call.inputs[0].shape), call.outputs[0],
                            cpu::Region(call.outputs[0].shape));
}

void SetSliceGradient(GradientCall& call, const SliceParams& slice) {
  const Value zeros = Full(call.builder(), call.input_spec(0).As(StorageType::kDense), 0);
  call.Set(0, Call("_slice_assign", {zeros, call.grad()}, slice.ToAttrs()));
}

struct SliceAxisParams {
  int64_t axis;
  int64_t begin;
  std::optional<int64_t> end;

  static void Declare(Fields<SliceAxisParams>& fields) {
    fields.Required("axis", &SliceAxisParams::axis, "The axis to cut.");
    fields.Required("begin", &SliceAxisParams::begin, "The first position.");
    fields.Required("end", &SliceAxisParams::end, "The position after the last, or None for all.");
  }

  SliceParams AsSlice(int rank) const {
    const OptionalDims whole(NormalizeAxis(axis, rank) + 1);
    SliceParams slice = {whole, whole};
    slice.begin.back() = begin;
    slice.end.back() = end;
    return slice;
  }
};

void InferSliceAxis(ShapeInference& shapes) {
  const auto& params = shapes.params<SliceAxisParams>();
  if (const Shape& input = shapes.input(0); input.has_rank()) {
    const int64_t size = input[NormalizeAxis(params.axis, input.rank())];
    const auto fits = [&](int64_t bound) { return size < 0 || (bound >= -size && bound <= size); };
    Require(fits(params.begin) && fits(params.end.value_or(0)), "the range from ", params.begin,
            " to ", params.end.value_or(size), " lies outside axis ", params.axis, " of shape ",
            input);
    shapes.SetOutput(0, params.AsSlice(input.rank()).SlicedShape(input));
  }
  if (const Shape& output = shapes.output(); output.has_rank()) {
    shapes.SetInput(0, WithSize(output, NormalizeAxis(params.axis, output.rank()), kUnknownDim));
  }
}

struct SliceLikeParams {
  Dims axes;

  static void Declare(Fields<SliceLikeParams>& fields) {
    fields.Optional("axes", &SliceLikeParams::axes, "()", "The axes to cut; by default all.");
  }
};

void InferSliceLike(ShapeInference& shapes) {
  const Dims& axes = shapes.params<SliceLikeParams>().axes;
  const Shape& input = shapes.input(0);
  const Shape& like = shapes.input(1);
  if (!input.has_rank() || !like.has_rank()) return;
  Require(!axes.empty() || input.rank() == like.rank(), "the shapes ", input, " and ", like,
          " differ in their number of axes, so `axes` is required");
  Shape output = axes.empty() ? like : input;
  for (const int64_t given : axes) {
    const int axis = NormalizeAxis(given, input.rank());
    Require(axis < like.rank(), "shape_like has shape ", like, ", which lacks axis ", axis);
    output[axis] = like[axis];
  }
  for (int axis = 0; axis < input.rank(); ++axis) {
    Require(input[axis] == kUnknownDim || output[axis] <= input[axis], "cannot cut shape ", input,
            " to ", output, ", which is larger on axis ", axis);
  }
  shapes.SetOutput(0, output);
}

// The slice of this shape that starts at the origin.
SliceParams Corner(const Shape& shape) {
  return {OptionalDims(shape.rank()), OptionalDims(shape.begin(), shape.end())};
}

struct AssignScalarParams : SliceParams {
  Scalar scalar;

  static void Declare(Fields<AssignScalarParams>& fields) {
    fields.Optional("scalar", &AssignScalarParams::scalar, "0", "The value to write.");
    SliceParams::Declare(fields);
  }
};

void InferAssign(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  shapes.SetInput(1, shapes.params<SliceParams>().SlicedShape(shapes.output()));
}

void AssignKernel(const KernelCall& call) {
  const Tensor& output = call.outputs[0];
  OnDevice<cpu::Copy>(call.inputs[0], output);
  OnDevice<cpu::CopyRegion>(call.inputs[1], cpu::Region(call.inputs[1].shape), output,
                            call.params<SliceParams>().RegionOf(output.shape));
}

void AssignGradient(GradientCall& call) {
  const Attrs slice = call.params<SliceParams>().ToAttrs();
  if (call.needs(1)) call.Set(1, Call("slice", {call.grad()}, slice));
  if (call.needs(0)) call.Set(0, Call("_slice_assign_scalar", {call.grad()}, slice));
}

void AssignScalarKernel(const KernelCall& call) {
  const auto& params = call.params<AssignScalarParams>();
  const Tensor& output = call.outputs[0];
  OnDevice<cpu::Copy>(call.inputs[0], output);
  OnDevice<cpu::FillRegion>(output, params.RegionOf(output.shape), params.scalar);
}

const OperatorFamily kFamily([] {
  Register<SliceParams>("slice", "A part of an array, chosen as by Python's slices.")
      .Aliases({"crop", "_sparse_slice", "_npx_slice", "_npi_slice"})
      .Inputs({{"data", "The array."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, shapes.params<SliceParams>().SlicedShape(shapes.input(0)));
      })
      .Compute([](const KernelCall& call) { CopySlice(call, call.params<SliceParams>()); })
      .Portable()
      .Work(WorkOfOutput)
      .Gradient(Saves{},
                [](GradientCall& call) { SetSliceGradient(call, call.params<SliceParams>()); });

  Register<SliceAxisParams>("slice_axis", "A range of positions along one axis.")
      .Inputs({{"data", "The array."}})
      .InferShape(InferSliceAxis)
      .Compute([](const KernelCall& call) {
        CopySlice(call, call.params<SliceAxisParams>().AsSlice(call.inputs[0].shape.rank()));
      })
      .Portable()
      .Work(WorkOfOutput)
      .Gradient(Saves{}, [](GradientCall& call) {
        const int rank = call.input_spec(0).shape.rank();
        SetSliceGradient(call, call.params<SliceAxisParams>().AsSlice(rank));
      });

  Register<SliceLikeParams>("slice_like", "The leading part of an array, as large as another.")
      .Inputs({{"data", "The array."}, {"shape_like", "The array whose sizes are used."}})
      .InferShape(InferSliceLike)
      .InferType(TypeOfFirstInput)
      .Compute([](const KernelCall& call) { CopySlice(call, Corner(call.outputs[0].shape)); })
      .Portable()
      .Work(WorkOfOutput)
      .Gradient(
          Saves{},
          [](GradientCall& call) { SetSliceGradient(call, Corner(call.output_spec().shape)); })
      .MixedPrecision(Precision::kAsGiven);

  Register<SliceParams>("_slice_assign", "An array with a slice replaced by another array.")
      .Aliases({"_crop_assign", "_npi_slice_assign"})
      .Inputs({{"lhs", "The array."}, {"rhs", "The new values, in the shape of the slice."}})
      .InferShape(InferAssign)
      .Compute(AssignKernel)
      .Portable()
      .InplaceOption({0})
      .Gradient(Saves{}, AssignGradient);

  Register<AssignScalarParams>("_slice_assign_scalar", "An array with a slice set to one value.")
      .Aliases({"_crop_assign_scalar", "_npi_slice_assign_scalar"})
      .Inputs({{"data", "The array."}})
      .InferShape([](ShapeInference& shapes) {
        SameShapes(shapes);
        shapes.params<AssignScalarParams>().SlicedShape(shapes.output());  // Checks the rank.
      })
      .Compute(AssignScalarKernel)
      .Portable()
      .InplaceOption({0})
      .Gradient(Saves{}, [](GradientCall& call) {
        const Attrs slice = call.params<AssignScalarParams>().ToAttrs();
        call.Set(0, Call("_slice_assign_scalar", {call.grad()}, slice));
      });
});

}  // namespace
}  // namespace mxnet
