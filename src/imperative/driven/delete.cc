// Deleting at positions that are data. They may repeat, so the result's shape depends on them.
#include <algorithm>
#include <vector>

#include "imperative/invoke.h"
#include "kernel/cpu/convert.h"
#include "operator/numpy/along.h"

namespace mxnet {
namespace {

using numpy::AxisPositions;

// A flag for each position of an axis, which is set if it stays.
NDArray KeptFlags(const NDArray& given, int64_t size) {
  const bool is_mask = given.dtype() == DType::kBool;
  Require(!is_mask || given.shape() == Shape{size}, "the mask has shape ", given.shape(),
          ", but the axis has size ", size);
  std::vector<int64_t> indices(given.size());
  given.Read(
      [&](const Tensor& from) { cpu::Copy(from, {indices.data(), from.shape, DType::kInt64}); });
  std::vector<uint8_t> flags(size, 1);
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    if (is_mask && indices[i] == 0) continue;
    flags[numpy::Position(is_mask ? i : indices[i], size, size - 1)] = 0;
  }
  const NDArray kept({{size}, DType::kUint8}, given.context());
  kept.Write([&](const Tensor& to) { std::ranges::copy(flags, to.data<uint8_t>()); });
  return kept;
}

NDArrays DriveDelete(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const auto [shape, axis] = attrs.params<AxisPositions>().Subject(inputs[0].shape());
  NDArray data = inputs[0];
  if (shape != data.shape()) data = Invoke("_view", NDArrays{data}, {{"shape", shape}})[0];
  return Invoke("_contrib_boolean_mask", NDArrays{data, KeptFlags(inputs[1], shape[axis])},
                {{"axis", axis}});
}

const KernelFamily kFamily([] {
  Extend("_npi_delete").Drive(DriveDelete).DrivesIf([](const OpAttrs& attrs) {
    return !attrs.params<AxisPositions>().are_given();
  });
});

}  // namespace
}  // namespace mxnet
