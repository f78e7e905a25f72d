// Converting between coordinates and positions in row-major order.
#include <algorithm>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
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

// Runs `body` on int64 copies of the input and the output.
void InIntegers(const KernelCall& call, FunctionRef<void(const int64_t*, int64_t*)> body) {
  const Tensor& input = call.inputs[0];
  const Tensor& output = call.outputs[0];
  const storage::Buffer from = call.scratch.Take<int64_t>(input.size());
  const storage::Buffer to = call.scratch.Take<int64_t>(output.size());
  cpu::Copy(input, {from.data<int64_t>(), input.shape, DType::kInt64});
  body(from.data<int64_t>(), to.data<int64_t>());
  cpu::Copy({to.data<int64_t>(), output.shape, DType::kInt64}, output);
}

void RavelKernel(const KernelCall& call) {
  const Dims& shape = call.params<RavelParams>().shape;
  const int64_t count = call.outputs[0].size();
  InIntegers(call, [&](const int64_t* coordinates, int64_t* positions) {
    for (int64_t i = 0; i < count; ++i) {
      uint64_t position = 0;  // Unsigned, so that overflow wraps.
      for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        position = (position * shape[axis]) + coordinates[(axis * count) + i];
      }
      positions[i] = static_cast<int64_t>(position);
    }
  });
}

void UnravelKernel(const KernelCall& call) {
  const Dims& shape = call.params<RavelParams>().shape;
  const int64_t count = call.inputs[0].size();
  InIntegers(call, [&](const int64_t* positions, int64_t* coordinates) {
    for (int64_t i = 0; i < count; ++i) {
      int64_t rest = positions[i];
      for (int64_t axis = std::ssize(shape) - 1; axis > 0; --axis) {
        coordinates[(axis * count) + i] = rest % shape[axis];
        rest /= shape[axis];
      }
      coordinates[i] = rest;
    }
  });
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
  const int64_t width = std::ssize(axes);
  auto* output = call.outputs[0].data<int64_t>();
  ParallelFor(shape.size(), 8 * width, [&](int64_t begin, int64_t end) {
    for (int64_t column = 0; column < width; ++column) {
      const auto axis = static_cast<int>(axes[column]);
      const int64_t stride = shape.Size(axis + 1, shape.rank());
      for (int64_t i = begin; i < end; ++i) output[(i * width) + column] = i / stride % shape[axis];
    }
  });
}

const OperatorFamily kFamily([] {
  Register<RavelParams>("_ravel_multi_index", "The row-major positions of coordinates.")
      .Aliases({"ravel_multi_index"})
      .Inputs({{"data", "The coordinates, along the first axis."}})
      .InferShape(InferRavelShape)
      .Compute(RavelKernel)
      .ResourceRequest(NeedsScratch)
      .StopGradient();

  Register<RavelParams>("_unravel_index",
                        "The coordinates of row-major positions, along a new first axis.")
      .Aliases({"unravel_index"})
      .Inputs({{"data", "The positions."}})
      .InferShape(InferUnravelShape)
      .Compute(UnravelKernel)
      .ResourceRequest(NeedsScratch)
      .StopGradient();

  Register<IndexArrayParams>("_contrib_index_array",
                             "The coordinates of each element, as int64 along a new last axis.")
      .Inputs({{"data", "The array whose shape is used."}})
      .InferShape(InferIndexArrayShape)
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kInt64); })
      .Compute(IndexArrayKernel)
      .StopGradient();
});

}  // namespace
}  // namespace mxnet
