// Converting between coordinates and positions in row-major order.
#include <algorithm>

#include "kernel/cpu/convert.h"
#include "kernel/cpu/coordinates.h"
#include "kernel/on_device.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct RavelParams {
  Dims shape;

  static void Declare(Fields<RavelParams>& fields) {
    fields.Required("shape", &RavelParams::shape,
                    "The shape that is indexed. Its first size is not needed, and may be -1.");
  }

  void Check() const {
    Require(!shape.empty() &&
                std::all_of(shape.begin() + 1, shape.end(), [](int64_t size) { return size > 0; }),
            "the shape is ", shape, "; expected at least one size, and positive ones after that");
  }
};

void InferRavelShape(ShapeInference& shapes) {
  const auto axes = std::ssize(shapes.params<RavelParams>().shape);
  const Shape& input = shapes.input(0);
  Require(!input.has_rank() || input.rank() >= 2, "the coordinates have shape ", input,
          "; expected 2 or more axes");
  if (input.has_rank()) shapes.SetOutput(0, WithoutAxis(input, 0));
  if (shapes.output().has_rank()) shapes.SetInput(0, WithAxis(shapes.output(), 0, axes));
}

void InferUnravelShape(ShapeInference& shapes) {
  const auto axes = std::ssize(shapes.params<RavelParams>().shape);
  if (shapes.input(0).has_rank()) shapes.SetOutput(0, WithAxis(shapes.input(0), 0, axes));
  if (shapes.output().rank() > 0) shapes.SetInput(0, WithoutAxis(shapes.output(), 0));
}

// Works on int64 copies of the input and the output.
template <auto kConvert>
void RavelKernel(const KernelCall& call) {
  const Tensor& input = call.inputs[0];
  const Tensor& output = call.outputs[0];
  const storage::Buffer from_buffer = call.scratch.Take<int64_t>(input.size());
  const storage::Buffer to_buffer = call.scratch.Take<int64_t>(output.size());
  const Tensor from = {from_buffer.data(), input.shape, DType::kInt64};
  const Tensor to = {to_buffer.data(), output.shape, DType::kInt64};
  OnDevice<cpu::Copy>(input, from);
  OnDevice<kConvert>(from, call.params<RavelParams>().shape, to);
  OnDevice<cpu::Copy>(to, output);
}

struct IndexArrayParams {
  std::optional<Dims> axes;

  static void Declare(Fields<IndexArrayParams>& fields) {
    fields.Optional("axes", &IndexArrayParams::axes, "None", "The axes to report; by default all.");
  }

  Dims AxesOf(int rank) const {
    Dims chosen;
    for (int axis = 0; axis < rank && !axes; ++axis) chosen.push_back(axis);
    for (const int64_t axis : axes.value_or(Dims())) chosen.push_back(NormalizeAxis(axis, rank));
    return chosen;
  }
};

void InferIndexArrayShape(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const Dims axes = shapes.params<IndexArrayParams>().AxesOf(input.rank());
  shapes.SetOutput(0, WithAxis(input, input.rank(), std::ssize(axes)));
}

void IndexArrayKernel(const KernelCall& call) {
  const Shape& shape = call.inputs[0].shape;
  const Dims axes = call.params<IndexArrayParams>().AxesOf(shape.rank());
  OnDevice<cpu::ListCoordinates>(shape, axes, call.outputs[0]);
}

const OperatorFamily kFamily([] {
  Register<RavelParams>("_ravel_multi_index", "The row-major positions of coordinates.")
      .Aliases({"ravel_multi_index"})
      .Inputs({{"data", "The coordinates, along the first axis."}})
      .InferShape(InferRavelShape)
      .Compute(RavelKernel<cpu::Ravel>)
      .Portable()
      .ResourceRequest(NeedsScratch)
      .StopGradient()
      .MixedPrecision(Precision::kSingle);

  Register<RavelParams>("_unravel_index",
                        "The coordinates of row-major positions, along a new first axis.")
      .Aliases({"unravel_index"})
      .Inputs({{"data", "The positions."}})
      .InferShape(InferUnravelShape)
      .Compute(RavelKernel<cpu::Unravel>)
      .Portable()
      .ResourceRequest(NeedsScratch)
      .StopGradient()
      .MixedPrecision(Precision::kSingle);

  Register<IndexArrayParams>("_contrib_index_array",
                             "The coordinates of each element, as int64 along a new last axis.")
      .Inputs({{"data", "The array whose shape is used."}})
      .InferShape(InferIndexArrayShape)
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kInt64); })
      .Compute(IndexArrayKernel)
      .Portable()
      .StopGradient();
});

}  // namespace
}  // namespace mxnet
