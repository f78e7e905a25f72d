#include "kernel/cpu/coordinates.h"

#include <algorithm>

#include "kernel/cuda/device/coordinates.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/map.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

void Ravel(const Tensor& coordinates, const Dims& shape, const Tensor& positions) {
  if (shape.size() == 1) Copy(coordinates, positions);
  const int64_t count = positions.size();
  auto* const rows = coordinates.data<int64_t>();
  auto* const merged = positions.data<int64_t>();
  for (int64_t axis = 1; axis < std::ssize(shape); ++axis) {
    Launch("coordinates.cuh", Instance("RavelAxis", true), GridFor(count),
           RavelArgs{axis == 1 ? rows : merged, rows + (axis * count), merged, count, shape[axis]});
  }
}

void Unravel(const Tensor& positions, const Dims& shape, const Tensor& coordinates) {
  if (shape.size() == 1) Copy(positions, coordinates);
  const int64_t count = positions.size();
  auto* const rows = coordinates.data<int64_t>();
  auto* rest = positions.data<int64_t>();
  for (int64_t axis = std::ssize(shape) - 1; axis > 0; --axis, rest = rows) {
    Launch("coordinates.cuh", Instance("RavelAxis", false), GridFor(count),
           RavelArgs{rows, rows + (axis * count), rest, count, shape[axis]});
  }
}

void ListCoordinates(const Shape& shape, const Dims& axes, const Tensor& coordinates) {
  const int64_t width = std::ssize(axes);
  for (int64_t first = 0; first < width; first += kMaxListedAxes) {
    const int64_t columns = std::min<int64_t>(width - first, kMaxListedAxes);
    ListArgs args = {
        coordinates.data<int64_t>() + first, shape.size(), width, FastSizeOf(columns), {}};
    for (int64_t column = 0; column < columns; ++column) {
      const auto axis = static_cast<int>(axes[first + column]);
      args.axes[column] = {FastSizeOf(shape.Size(axis + 1, shape.rank())), FastSizeOf(shape[axis])};
    }
    Launch("coordinates.cuh", Instance("ListAxes", coordinates.dtype), GridFor(args.rows * columns),
           args);
  }
}

const Counterpart kRavel(cpu::Ravel, Ravel);
const Counterpart kUnravel(cpu::Unravel, Unravel);
const Counterpart kListCoordinates(cpu::ListCoordinates, ListCoordinates);

}  // namespace
}  // namespace mxnet::cuda
