// The shape of the result depends on the mask's values, so the call waits for them.
#include <algorithm>
#include <vector>

#include "imperative/invoke.h"
#include "kernel/cpu/convert.h"
#include "operator/inference.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct MaskParams {
  int64_t axis;

  static void Declare(Fields<MaskParams>& fields) {
    fields.Optional("axis", &MaskParams::axis, "0", "The axis to select along.");
  }
};

void InferMaskShape(ShapeInference& shapes) {
  Shape shape = shapes.input(0);
  if (!shape.has_rank()) return;
  const int axis = NormalizeAxis(shapes.params<MaskParams>().axis, shape.rank());
  shapes.SetInput(1, {shape[axis]});
  shape[axis] = kUnknownDim;
  shapes.SetOutput(0, shape);
}

void InferMaskType(TypeInference& types) {
  types.SetOutput(0, types.input(0));
  types.SetInput(0, types.output());
}

NDArrays DriveMask(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  std::array shapes = {inputs[0].shape(), inputs[1].shape(), Shape()};
  ShapeInference check(attrs, std::span(shapes).first(2), std::span(shapes).last(1));
  InferMaskShape(check);

  std::vector<uint8_t> flags(inputs[1].size());
  inputs[1].Read(
      [&](const Tensor& mask) { cpu::Copy(mask, {flags.data(), mask.shape, DType::kBool}); });
  const NDArray kept({{std::ranges::count(flags, 1)}, DType::kInt64}, inputs[0].context());
  kept.Write([&](const Tensor& indices) {
    auto* next = indices.data<int64_t>();
    for (int64_t i = 0; i < std::ssize(flags); ++i) {
      if (flags[i] != 0) *next++ = i;
    }
  });
  return Invoke("take", NDArrays{inputs[0], kept}, {{"axis", attrs.params<MaskParams>().axis}});
}

const OperatorFamily kFamily([] {
  Register<MaskParams>("_contrib_boolean_mask", "The slices of the data whose flag is nonzero.")
      .Aliases({"_npi_boolean_mask"})
      .Inputs({{"data", "The array."}, {"index", "A flag for each slice."}})
      .InferShape(InferMaskShape)
      .InferType(InferMaskType)
      .Drive(DriveMask)
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet
