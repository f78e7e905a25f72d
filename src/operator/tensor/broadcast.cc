// Repeating an array along its axes of size 1.
#include "kernel/cpu/iterator.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

// Stretches one axis of `shape` to `size`. Either may be unknown.
void Stretch(Shape& shape, int axis, int64_t size) {
  Require(
      shape[axis] == 1 || shape[axis] == size || shape[axis] == kUnknownDim || size == kUnknownDim,
      "cannot broadcast axis ", axis, " from size ", shape[axis], " to ", size,
      "; only an axis of size 1 can grow");
  if (shape[axis] == 1 || shape[axis] == kUnknownDim) shape[axis] = size;
}

void RequireSameRank(const Shape& input, const Shape& target) {
  Require(input.rank() == target.rank(), "cannot broadcast shape ", input, " to ", target,
          ", which has another number of axes");
}

struct BroadcastToParams {
  Dims shape;

  static void Declare(Fields<BroadcastToParams>& fields) {
    fields.Optional("shape", &BroadcastToParams::shape, "()",
                    "The shape of the result. 0 keeps the size of an axis.");
  }
  void Check() const {
    for (const int64_t size : shape) Require(size >= -1, "shape ", shape, " has a negative size");
  }
};

void InferBroadcastToShape(ShapeInference& shapes) {
  const Dims& target = shapes.params<BroadcastToParams>().shape;
  Shape shape = shapes.input(0);
  if (!shape.has_rank()) shape = Shape::OfRank(static_cast<int>(target.size()));
  RequireSameRank(shape, target);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (target[axis] > 0) Stretch(shape, axis, target[axis]);
  }
  shapes.SetOutput(0, shape);
}

struct BroadcastAxisParams {
  Dims axis;
  Dims size;

  static void Declare(Fields<BroadcastAxisParams>& fields) {
    fields.Optional("axis", &BroadcastAxisParams::axis, "()", "The axes to repeat along.");
    fields.Optional("size", &BroadcastAxisParams::size, "()", "The new size of each.");
  }
  void Check() const {
    Require(axis.size() == size.size(), "axis ", axis, " and size ", size, " differ in length");
    for (const int64_t count : size) Require(count >= 0, "size ", size, " has a negative entry");
  }
};

void InferBroadcastAxisShape(ShapeInference& shapes) {
  const auto& params = shapes.params<BroadcastAxisParams>();
  Shape shape = shapes.input(0);
  if (!shape.has_rank()) return;
  for (size_t i = 0; i < params.axis.size(); ++i) {
    Stretch(shape, NormalizeAxis(params.axis[i], shape.rank()), params.size[i]);
  }
  shapes.SetOutput(0, shape);
}

struct BroadcastLikeParams {
  std::optional<Dims> lhs_axes;
  std::optional<Dims> rhs_axes;

  static void Declare(Fields<BroadcastLikeParams>& fields) {
    fields.Optional("lhs_axes", &BroadcastLikeParams::lhs_axes, "None",
                    "The axes to repeat along. By default, all.");
    fields.Optional("rhs_axes", &BroadcastLikeParams::rhs_axes, "None",
                    "The axes of rhs that give their sizes.");
  }
  void Check() const {
    if (!lhs_axes && !rhs_axes) return;
    const Dims left = lhs_axes.value_or(Dims());
    const Dims right = rhs_axes.value_or(Dims());
    Require(!left.empty() && left.size() == right.size(), "lhs_axes is ", left, " and rhs_axes is ",
            right, "; expected the same number of axes in both, and at least one");
  }
};

void InferBroadcastLikeShape(ShapeInference& shapes) {
  const auto& [lhs_axes, rhs_axes] = shapes.params<BroadcastLikeParams>();
  Shape shape = shapes.input(0);
  const Shape& like = shapes.input(1);
  if (!shape.has_rank() || !like.has_rank()) return;
  if (lhs_axes && rhs_axes) {
    for (size_t i = 0; i < lhs_axes->size(); ++i) {
      Stretch(shape, NormalizeAxis((*lhs_axes)[i], shape.rank()),
              like[NormalizeAxis((*rhs_axes)[i], like.rank())]);
    }
  } else {
    RequireSameRank(shape, like);
    for (int axis = 0; axis < shape.rank(); ++axis) Stretch(shape, axis, like[axis]);
  }
  shapes.SetOutput(0, shape);
}

void InferBroadcastLikeType(TypeInference& types) {
  types.SetOutput(0, types.input(0));
  types.SetInput(0, types.output());
  // Only the shape of rhs matters, but a graph needs some dtype for it.
  if (types.input(1) == DType::kUnknown) types.SetInput(1, types.output());
}

void BroadcastKernel(const KernelCall& call) {
  OnDevice<cpu::Broadcast>(call.inputs[0], call.outputs[0]);
}

void BroadcastGradient(GradientCall& call) {
  if (call.needs(0)) call.Set(0, SumTo(call.grad(), call.input_spec(0).shape));
}

struct ExpandParams {
  Dims shape;

  static void Declare(Fields<ExpandParams>& fields) {
    fields.Required("shape", &ExpandParams::shape, "The shape to broadcast against: 0 is a size.");
  }
  void Check() const {
    for (const int64_t size : shape) Require(size >= 0, "shape ", shape, " has a negative size");
  }
};

void InferExpandShape(ShapeInference& shapes) {
  if (!shapes.input(0).known()) return;
  shapes.SetOutput(0, BroadcastShapes(shapes.input(0), shapes.params<ExpandParams>().shape));
}

const OperatorFamily kFamily([] {
  Register<ExpandParams>("_expand", "Broadcasts the array as if against one of another shape.")
      .Inputs({{"data", "The array."}})
      .InferShape(InferExpandShape)
      .Compose([](CompositionCall& call) {
        const Shape& shape = call.output_spec().shape;
        const Value data = call.input(0);
        call.Set(0, data.shape() == shape ? Call("_copy", {data}) : BroadcastTo(data, shape));
      });

  Register<BroadcastToParams>("broadcast_to", "Repeats the array to fill a shape of the same rank.")
      .Inputs({{"data", "The array."}})
      .InferShape(InferBroadcastToShape)
      .Compute(BroadcastKernel)
      .Portable()
      .Gradient(Saves{}, BroadcastGradient);

  Register<BroadcastAxisParams>("broadcast_axis", "Repeats the array along axes of size 1.")
      .Aliases({"broadcast_axes"})
      .Inputs({{"data", "The array."}})
      .InferShape(InferBroadcastAxisShape)
      .Compute(BroadcastKernel)
      .Portable()
      .Gradient(Saves{}, BroadcastGradient);

  Register<BroadcastLikeParams>("broadcast_like", "Repeats lhs to fill the shape of rhs.")
      .Inputs({{"lhs", "The array."}, {"rhs", "The array whose shape is taken."}})
      .InferShape(InferBroadcastLikeShape)
      .InferType(InferBroadcastLikeType)
      .Compute(BroadcastKernel)
      .Portable()
      .Gradient(Saves{}, BroadcastGradient)
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet
