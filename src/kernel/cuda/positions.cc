#include "kernel/cuda/device/positions.cuh"

#include "kernel/cuda/gather.h"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using cpu::OutOfRange;

const void* AddressOf(const Tensor& indices, int64_t index) {
  return static_cast<const std::byte*>(indices.address) + (index * ElementSize(indices.dtype));
}

void LaunchPositions(DType dtype, const PositionsArgs& args) {
  Launch("positions.cuh", Instance("PositionsOfIndices", dtype), GridFor(args.count), args);
}

// Shows one bad index to the CPU's kernel, which has the words for it.
void RaiseFault(const Tensor& indices, int64_t index, int64_t size, OutOfRange rule) {
  int64_t bits = 0;
  gpu::Download(AddressOf(indices, index), &bits, ElementSize(indices.dtype));
  int64_t position = 0;
  cpu::ReadPositions({&bits, {1}, indices.dtype}, size, rule, &position);
}

// The host waits once for all the axes.
void ReadCoordinates(const Tensor& indices, const Shape& whole, const Scratch& /*scratch*/,
                     int64_t* positions) {
  const int64_t count = indices.shape.Size(1, indices.shape.rank());
  if (indices.size() == 0) {
    gpu::Zero(positions, count * int64_t{sizeof(int64_t)});
    return;
  }
  const FirstFault fault;
  for (int axis = 0; axis < indices.shape[0]; ++axis) {
    LaunchPositions(indices.dtype, {.indices = AddressOf(indices, axis * count),
                                    .positions = positions,
                                    .count = count,
                                    .size = whole[axis],
                                    .rule = OutOfRange::kFromEnd,
                                    .merges = axis > 0,
                                    .fault = fault.address(),
                                    .first_index = axis * count});
  }
  if (const std::optional<int64_t> bad = fault.Find()) {
    RaiseFault(indices, *bad, whole[static_cast<int>(*bad / count)], OutOfRange::kFromEnd);
  }
}

void MarkPositions(std::span<const int64_t> positions, Scalar value, const Tensor& rows) {
  const MarkArgs args = {positions.data(), rows.address, std::ssize(positions),
                         rows.shape.dims().back(), PatternOf(value, rows.dtype)};
  Launch("positions.cuh", Instance("MarkInRows", WordName(ElementSize(rows.dtype))),
         GridFor(args.count), args);
}

const Counterpart kReadPositions(cpu::ReadPositions, ReadPositions);
const Counterpart kReadCoordinates(cpu::ReadCoordinates, ReadCoordinates);
const Counterpart kMarkPositions(cpu::MarkPositions, MarkPositions);

}  // namespace

void ReadPositions(const Tensor& indices, int64_t size, OutOfRange rule, int64_t* positions) {
  if (indices.size() == 0) return;
  PositionsArgs args = {indices.address, positions, indices.size(), size, rule};
  const bool has_place = size > 0 && (rule == OutOfRange::kClip || rule == OutOfRange::kWrap);
  if (has_place || rule == OutOfRange::kMark) {
    LaunchPositions(indices.dtype, args);
    return;
  }
  const FirstFault fault;
  args.fault = fault.address();
  LaunchPositions(indices.dtype, args);
  if (const std::optional<int64_t> bad = fault.Find()) RaiseFault(indices, *bad, size, rule);
}

}  // namespace mxnet::cuda
