// argmax and argmin.
#include "kernel/cpu/arg_extreme.h"

#include "kernel/on_device.h"
#include "operator/inference.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

using cpu::Extremum;

struct SearchParams {
  std::optional<int64_t> axis;
  bool keepdims;

  static void Declare(Fields<SearchParams>& fields) {
    fields.Optional("axis", &SearchParams::axis, "None",
                    "The axis to search along. None searches the flattened array.");
    fields.Optional("keepdims", &SearchParams::keepdims, "False", "Keep that axis, with size 1.");
  }
};

constexpr SearchParams kChannels = {.axis = 1, .keepdims = false};

// The searched axes are [first, last).
struct AxisRange {
  int first;
  int last;
};

AxisRange Searched(const SearchParams& params, const Shape& shape) {
  if (!params.axis) return {0, shape.rank()};
  if (shape.rank() == 0 && (*params.axis == 0 || *params.axis == -1)) return {0, 0};
  const int axis = NormalizeAxis(*params.axis, shape.rank());
  return {axis, axis + 1};
}

void InferSearchShape(ShapeInference& shapes, const SearchParams& params,
                      bool keeps_an_axis = true) {
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const auto [first, last] = Searched(params, input);
  Require(input.Size(first, last) != 0, "there is nothing to search in shape ", input);
  Dims output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool is_searched = axis >= first && axis < last;
    if (!is_searched || params.keepdims) output.push_back(is_searched ? 1 : input[axis]);
  }
  shapes.SetOutput(0, keeps_an_axis && input.rank() > 0 ? AtLeastOneAxis(output) : Shape(output));
}

// Indices have the data's dtype, unless that is too narrow to count far.
void InferIndexType(TypeInference& types) {
  if (types.input(0) == DType::kUnknown) types.SetInput(0, types.output());
  const DType data = types.input(0);
  if (data != DType::kUnknown) types.SetOutput(0, ElementSize(data) < 4 ? DType::kFloat32 : data);
}

void RunSearch(Extremum extremum, const SearchParams& params, const KernelCall& call) {
  const Shape& shape = call.inputs[0].shape;
  const auto [first, last] = Searched(params, shape);
  const Shape view = {shape.Size(0, first), shape.Size(first, last),
                      shape.Size(last, shape.rank())};
  OnDevice<cpu::ArgExtreme>(extremum, call.inputs[0].Reshaped(view), call.outputs[0]);
}

// An index has the dtype of the data, and 16 bits cannot count far.
OpDefinition AsSearch(OpDefinition definition) {
  return definition.Inputs({{"data", "The array."}})
      .InferType(InferIndexType)
      .StopGradient()
      .MixedPrecision(Precision::kSingle);
}

template <Extremum Kind>
OpDefinition Define(std::string_view name, std::string_view doc) {
  return AsSearch(Register<SearchParams>(name, doc))
      .InferShape(
          [](ShapeInference& shapes) { InferSearchShape(shapes, shapes.params<SearchParams>()); })
      .Compute([](const KernelCall& call) { RunSearch(Kind, call.params<SearchParams>(), call); })
      .Portable();
}

// In mx.np an index is int64, and may have no axes.
void AsNumpySearch(OpDefinition definition) {
  definition
      .InferShape([](ShapeInference& shapes) {
        InferSearchShape(shapes, shapes.params<SearchParams>(), false);
      })
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kInt64); })
      .MixedPrecision(Precision::kAsGiven);
}

const OperatorFamily kFamily([] {
  AsNumpySearch(Define<Extremum::kMax>("_npi_argmax", "argmax, as int64."));
  AsNumpySearch(Define<Extremum::kMin>("_npi_argmin", "argmin, as int64."));
  Define<Extremum::kMax>("argmax", "The index of the first NaN, or else of the first maximum.");
  Define<Extremum::kMin>("argmin", "The index of the first NaN, or else of the first minimum.");
  AsSearch(Register("argmax_channel", "argmax along axis 1."))
      .InferShape([](ShapeInference& shapes) { InferSearchShape(shapes, kChannels); })
      .Compute([](const KernelCall& call) { RunSearch(Extremum::kMax, kChannels, call); })
      .Portable();
});

}  // namespace
}  // namespace mxnet
