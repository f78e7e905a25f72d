// Assigning through a mask. How many values that takes depends on the mask, so the call waits for
// it.
#include <algorithm>
#include <vector>

#include "imperative/invoke.h"
#include "kernel/cpu/convert.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct AssignParams {
  int64_t start_axis;

  static void Declare(Fields<AssignParams>& fields) {
    fields.Optional("start_axis", &AssignParams::start_axis, "0", "The first axis of the mask.");
  }
};

struct AssignScalarParams : AssignParams {
  Scalar value;

  static void Declare(Fields<AssignScalarParams>& fields) {
    fields.Required("value", &AssignScalarParams::value, "The number to assign.");
    fields.Optional("start_axis", &AssignParams::start_axis, "0", "The first axis of the mask.");
  }
};

void CheckMask(const Shape& data, const Shape& mask, int64_t start) {
  bool fits = start >= 0 && start <= data.rank() - mask.rank();
  for (int i = 0; fits && i < mask.rank(); ++i) fits = mask[i] == data[static_cast<int>(start) + i];
  Require(fits, "a mask of shape ", mask, " cannot index the shape ", data, " from axis ", start);
}

template <class Params>
void InferAssignShape(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.input(0));
  if (shapes.input(0).known() && shapes.input(1).known()) {
    CheckMask(shapes.input(0), shapes.input(1), shapes.params<Params>().start_axis);
  }
}

// A number fits any mask, so this one need not wait.
void ComposeAssignScalar(CompositionCall& call) {
  const auto& params = call.params<AssignScalarParams>();
  const Shape& shape = call.input(0).shape();
  const Shape& covered = call.input(1).shape();
  Dims sizes = DimsOf(covered, 0, covered.rank());
  while (std::ssize(sizes) < shape.rank() - params.start_axis) sizes.push_back(1);
  const Value mask = BroadcastTo(Reshape(Cast(call.input(1), DType::kBool), sizes), shape);
  const Attrs attrs = {{"shape", shape}, {"dtype", call.input(0).dtype()}, {"value", params.value}};
  const Value filled = call.builder().Apply(ParseOp(GetOp("_constant"), attrs), {})[0];
  call.Set(0, Call("where", {mask, filled, call.input(0)}));
}

// As NumPy assigns, for which the values may have extra leading axes of size 1.
NDArray Fitted(const NDArray& values, const Shape& part, DType dtype) {
  const Shape& given = values.shape();
  Dims padded(part.rank(), 1);
  for (int i = 0; i < given.rank(); ++i) {
    const int axis = i + part.rank() - given.rank();
    Require(given[i] == 1 || (axis >= 0 && given[i] == part[axis]),
            "cannot assign an array of shape ", given, " to a part of shape ", part);
    if (axis >= 0) padded[axis] = given[i];
  }
  const NDArray typed = Invoke("Cast", NDArrays{ViewOf(values, padded)}, {{"dtype", dtype}})[0];
  return part.size() == 0 ? typed : Invoke("broadcast_to", NDArrays{typed}, {{"shape", part}})[0];
}

NDArrays DriveAssign(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const NDArray& data = inputs[0];
  const Shape& shape = data.shape();
  CheckMask(shape, inputs[1].shape(), attrs.params<AssignParams>().start_axis);
  const auto start = static_cast<int>(attrs.params<AssignParams>().start_axis);
  const int end = start + inputs[1].shape().rank();

  std::vector<uint8_t> flags(inputs[1].size());
  inputs[1].Read(
      [&](const Tensor& mask) { cpu::Copy(mask, {flags.data(), mask.shape, DType::kBool}); });
  const int64_t count = std::ranges::count(flags, 1);
  const NDArray values = Fitted(inputs[2], Spliced(shape, start, end, {count}), data.dtype());
  const Shape matrix = {shape.Size(0, end), shape.Size(end, shape.rank())};
  const Shape block = {shape.Size(0, start) * count, matrix[1]};
  if (block.size() == 0) return Invoke("_copyto", NDArrays{data});

  const NDArray rows({{1, block[0]}, DType::kInt64}, data.context());
  rows.Write([&](const Tensor& indices) {
    auto* next = indices.data<int64_t>();
    for (int64_t row = 0; row < matrix[0]; ++row) {
      if (flags[row % flags.size()] != 0) *next++ = row;
    }
  });
  const NDArrays operands = {ViewOf(data, matrix), ViewOf(values, block), rows};
  return {ViewOf(Invoke("_scatter_set_nd", operands, {{"shape", matrix}})[0], shape)};
}

// Only a driven operator sees where its inputs lie.
NDArrays DriveSharesMemory(const OpAttrs& /*attrs*/, std::span<const NDArray> inputs) {
  const bool shares = inputs[0].size() > 0 && inputs[1].size() > 0 && inputs[0].Overlaps(inputs[1]);
  const NDArray answer({Dims{}, DType::kBool}, inputs[0].context());
  answer.Write([&](const Tensor& flag) { *flag.data<bool>() = shares; });
  return {answer};
}

const OperatorFamily kFamily([] {
  Register<AssignScalarParams>("_npi_boolean_mask_assign_scalar",
                               "An array with a number wherever a mask is true.")
      .Inputs({{"data", "The array."}, {"mask", "A flag for each position along some axes."}})
      .InferShape(InferAssignShape<AssignScalarParams>)
      .InferType(TypeOfFirstInput)
      .Compose(ComposeAssignScalar)
      .MixedPrecision(Precision::kAsGiven);

  Register<AssignParams>("_npi_boolean_mask_assign_tensor",
                         "An array with new values wherever a mask is true.")
      .Inputs({{"data", "The array."},
               {"mask", "A flag for each position along some axes."},
               {"value", "The values, which broadcast to the part that the mask selects."}})
      .InferShape(InferAssignShape<AssignParams>)
      .InferType(TypeOfFirstInput)
      .Drive(DriveAssign)
      .MixedPrecision(Precision::kAsGiven);

  Register("_npi_share_memory", "Whether two arrays have an element's memory in common.")
      .Inputs({{"a", "An array."}, {"b", "Another."}})
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, Dims{}); })
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kBool); })
      .Drive(DriveSharesMemory)
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet
