// Selecting along one axis by indices that are data. Indices may have any dtype.
#include "kernel/cpu/convert.h"
#include "kernel/cpu/gather.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

using cpu::OutOfRange;

// Whether an index selects everything at its position on the axis, or one element.
enum class Granularity : uint8_t { kSlices, kElements };

struct TakeParams {
  int64_t axis;
  OutOfRange mode;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("axis", &TakeParams::axis, "0", "The axis that the indices refer to.");
    fields.Choice("mode", &TakeParams::mode, {"clip", "wrap", "raise"}, "clip",
                  "What happens to an index that is out of range.");
  }

  Attrs ToAttrs() const {
    const bool clips = mode == OutOfRange::kClip;
    const char* other = mode == OutOfRange::kWrap ? "wrap" : "raise";
    return {{"axis", axis}, {"mode", clips ? "clip" : other}};
  }
};

// Moves elements from `source` to the output. The indices refer to an array of shape `whole`.
template <auto kMove>
void MoveSelected(const KernelCall& call, const Tensor& source, const Tensor& indices,
                  const Shape& whole, const TakeParams& params, Granularity granularity) {
  const int axis = NormalizeAxis(params.axis, whole.rank());
  const storage::Buffer positions = call.scratch.Take<int64_t>(indices.size());
  OnDevice<cpu::ReadPositions>(indices, whole[axis], params.mode, positions.data<int64_t>());
  OnDevice<kMove>(source,
                  {.outer = whole.Size(0, axis),
                   .size = whole[axis],
                   .inner = whole.Size(axis + 1, whole.rank()),
                   .positions = std::span(positions.data<int64_t>(), indices.size()),
                   .per_element = granularity == Granularity::kElements},
                  call.outputs[0]);
}

// Clipping and wrapping have a place for every index, unless the axis is empty.
template <class Params>
bool ChecksIndices(const Signature& call) {
  return call.params<Params>().mode == OutOfRange::kFail || call.inputs[0].shape.size() == 0;
}

template <Granularity kGranularity>
Shape SelectedShape(const Shape& whole, const Shape& indices, int64_t given_axis) {
  if (!whole.has_rank() || !indices.has_rank()) return {};
  const int axis = NormalizeAxis(given_axis, whole.rank());
  if (kGranularity == Granularity::kSlices) return Spliced(whole, axis, axis + 1, indices.dims());
  Shape selected = WithSize(whole, axis, kUnknownDim);
  Require(selected.Merge(indices), "the indices have shape ", indices, "; expected ", selected);
  return selected;
}

constexpr std::string_view TakeName(Granularity granularity) {
  return granularity == Granularity::kSlices ? "take" : "_take_along_axis";
}

constexpr std::string_view AdjointName(Granularity granularity) {
  return granularity == Granularity::kSlices ? "_take_adjoint" : "_take_along_axis_adjoint";
}

Value Adjoint(Value grad, Value indices, const Shape& whole, const TakeParams& params,
              Granularity granularity) {
  return Call(AdjointName(granularity), {grad, indices},
              With(params.ToAttrs(), {{"shape", whole}}));
}

template <Granularity kGranularity>
OpDefinition RegisterTake(std::string_view doc) {
  return Register<TakeParams>(TakeName(kGranularity), doc)
      .Inputs({{"a", "The array."}, {"indices", "The positions along the axis."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, SelectedShape<kGranularity>(shapes.input(0), shapes.input(1),
                                                        shapes.params<TakeParams>().axis));
      })
      .InferType(TypeOfFirstInput)
      .Compute([](const KernelCall& call) {
        MoveSelected<cpu::Gather>(call, call.inputs[0], call.inputs[1], call.inputs[0].shape,
                                  call.params<TakeParams>(), kGranularity);
      })
      .Portable({.waits = ChecksIndices<TakeParams>})
      .ResourceRequest(NeedsScratch)
      .Work(WorkOfOutput)
      .Gradient({.inputs = {1}},
                [](GradientCall& call) {
                  if (!call.needs(0)) return;
                  call.Set(0, Adjoint(call.grad(), call.input(1), call.input_spec(0).shape,
                                      call.params<TakeParams>(), kGranularity));
                })
      .MixedPrecision(Precision::kAsGiven);
}

struct AdjointParams : TakeParams {
  Dims shape;

  static void Declare(Fields<AdjointParams>& fields) {
    TakeParams::Declare(fields);
    fields.Required("shape", &AdjointParams::shape, "The exact shape of the result.");
  }
};

template <Granularity kGranularity>
void RegisterAdjoint(std::string_view doc) {
  Register<AdjointParams>(AdjointName(kGranularity), doc)
      .Inputs({{"data", "The values to add."}, {"indices", "The positions along the axis."}})
      .InferShape([](ShapeInference& shapes) {
        const auto& params = shapes.params<AdjointParams>();
        Require(Shape(params.shape).known(), "the shape ", params.shape, " has a negative size");
        shapes.SetInput(0, SelectedShape<kGranularity>(params.shape, shapes.input(1), params.axis));
        shapes.SetOutput(0, params.shape);
      })
      .InferType(TypeOfFirstInput)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::Fill>(call.outputs[0], Scalar::Integer(0));
        MoveSelected<cpu::ScatterAdd>(call, call.inputs[0], call.inputs[1], call.outputs[0].shape,
                                      call.params<AdjointParams>(), kGranularity);
      })
      .Portable({.takes_halves = true, .waits = ChecksIndices<AdjointParams>})
      .ResourceRequest(NeedsScratch)
      .WidenHalves()
      .Gradient({.inputs = {1}}, [](GradientCall& call) {
        if (!call.needs(0)) return;
        call.Set(0, Call(TakeName(kGranularity), {call.grad(), call.input(1)},
                         call.params<AdjointParams>().ToAttrs()));
      });
}

struct PickParams : TakeParams {
  bool keepdims;

  static void Declare(Fields<PickParams>& fields) {
    fields.Optional("axis", &PickParams::axis, "-1", "The axis that the indices refer to.");
    fields.Optional("keepdims", &PickParams::keepdims, "False", "Keep that axis, with size 1.");
    fields.Choice("mode", &PickParams::mode, {"clip", "wrap"}, "clip",
                  "What happens to an index that is out of range.");
  }
};

void InferPick(ShapeInference& shapes) {
  const auto& params = shapes.params<PickParams>();
  const Shape& data = shapes.input(0);
  if (!data.has_rank()) return;
  const int axis = NormalizeAxis(params.axis, data.rank());
  const Shape kept = WithSize(data, axis, 1);
  const Shape removed = WithoutAxis(data, axis);
  shapes.SetInput(1, shapes.input(1).rank() == data.rank() ? kept : removed);
  shapes.SetOutput(0, params.keepdims ? kept : AtLeastOneAxis(removed));
}

void PickGradient(GradientCall& call) {
  if (!call.needs(0)) return;
  const auto& params = call.params<PickParams>();
  const Shape& whole = call.input_spec(0).shape;
  const Shape kept = WithSize(whole, NormalizeAxis(params.axis, whole.rank()), 1);
  call.Set(0, Adjoint(Reshape(call.grad(), kept), Reshape(call.input(1), kept), whole, params,
                      Granularity::kElements));
}

void InferBatchTake(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.input(1));
  shapes.SetInput(1, shapes.output());
  const Shape& data = shapes.input(0);
  const Shape& indices = shapes.input(1);
  if (!data.known() || !indices.known()) return;
  Require(data.rank() >= 2 && data.Size(0, data.rank() - 1) == indices.size(),
          "the indices have shape ", indices,
          "; expected one for each row of a matrix, but the array has shape ", data);
}

void BatchTake(CompositionCall& call) {
  const Value data = call.input(0);
  const Value indices = Reshape(call.input(1), WithoutAxis(data.shape(), data.shape().rank() - 1));
  call.Set(0, Reshape(Call("pick", {data, indices}), call.output_spec().shape));
}

struct OneHotParams {
  int64_t depth;
  Scalar on_value;
  Scalar off_value;
  DType dtype;

  static void Declare(Fields<OneHotParams>& fields) {
    fields.Required("depth", &OneHotParams::depth, "The size of the new last axis.");
    fields.Optional("on_value", &OneHotParams::on_value, "1", "The value at each index.");
    fields.Optional("off_value", &OneHotParams::off_value, "0", "The value everywhere else.");
    fields.Optional("dtype", &OneHotParams::dtype, "float32", "The element type of the result.");
  }

  void Check() const { Require(depth >= 0, "depth is ", depth, "; expected 0 or more"); }
};

void InferOneHot(ShapeInference& shapes) {
  const Shape& indices = shapes.input(0);
  if (!indices.has_rank()) return;
  shapes.SetOutput(0, WithAxis(indices, indices.rank(), shapes.params<OneHotParams>().depth));
}

void OneHotKernel(const KernelCall& call) {
  const auto& params = call.params<OneHotParams>();
  const int64_t count = call.inputs[0].size();
  const storage::Buffer buffer = call.scratch.Take<int64_t>(count);
  auto* positions = buffer.data<int64_t>();
  OnDevice<cpu::ReadPositions>(call.inputs[0], params.depth, OutOfRange::kMark, positions);
  OnDevice<cpu::Fill>(call.outputs[0], params.off_value);
  OnDevice<cpu::MarkPositions>(std::span(positions, count), params.on_value, call.outputs[0]);
}

const OperatorFamily kFamily([] {
  RegisterTake<Granularity::kSlices>("The slices of an array at given positions along an axis.");
  RegisterTake<Granularity::kElements>("For each index, one element of its line along an axis.");
  RegisterAdjoint<Granularity::kSlices>("Adds values to zeros, where take would read them.");
  RegisterAdjoint<Granularity::kElements>(
      "Adds values to zeros, where _take_along_axis would read them.");

  Register<PickParams>("pick", "One element from each line along an axis.")
      .Aliases({"choose_element_0index", "_npx_pick"})
      .Inputs({{"data", "The array."}, {"index", "The position in each line."}})
      .InferShape(InferPick)
      .InferType(TypeOfFirstInput)
      .Compute([](const KernelCall& call) {
        MoveSelected<cpu::Gather>(call, call.inputs[0], call.inputs[1], call.inputs[0].shape,
                                  call.params<PickParams>(), Granularity::kElements);
      })
      .Portable({.waits = ChecksIndices<PickParams>})
      .ResourceRequest(NeedsScratch)
      .Work(WorkOfOutput)
      .Gradient({.inputs = {1}}, PickGradient)
      .MixedPrecision(Precision::kAsGiven);

  Register("batch_take", "One element from each row of a matrix. Indices are clipped.")
      .Inputs({{"a", "The matrix."}, {"indices", "The position in each row."}})
      .InferShape(InferBatchTake)
      .InferType(TypeOfFirstInput)
      .Compose(BatchTake)
      .MixedPrecision(Precision::kAsGiven);

  Register<OneHotParams>("one_hot", "For each index, a vector that marks it if it is in range.")
      .Aliases({"_npx_one_hot"})
      .Inputs({{"indices", "The positions to mark."}})
      .InferShape(InferOneHot)
      .InferType(
          [](TypeInference& types) { types.SetOutput(0, types.params<OneHotParams>().dtype); })
      .Compute(OneHotKernel)
      .Portable()
      .ResourceRequest(NeedsScratch)
      .StopGradient();
});

}  // namespace
}  // namespace mxnet
