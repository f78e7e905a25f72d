// Converting between floats and quantized rows.
#include "kernel/cuda/device/quantized_rows.cuh"

#include <vector>

#include "kernel/cpu/embedding/quantize.h"
#include "kernel/cuda/embedding/table_teams.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using cpu::embedding::Packing;

PackedLayout LayoutOf(Packing packing, int64_t dim) {
  const bool is_header_first = packing.layout == cpu::embedding::RowLayout::kTable;
  return {.dim = dim,
          .bits = static_cast<int>(packing.bits),
          .has_float32_header = packing.has_float32_header(),
          .row_bytes = packing.RowBytes(dim),
          .header = is_header_first ? 0 : packing.RowBytes(dim) - packing.header_bytes(),
          .codes = is_header_first ? packing.header_bytes() : 0};
}

void QuantizeRows(Packing packing, const float* values, int64_t rows, int64_t dim,
                  uint8_t* packed) {
  const int team_bits = TeamBitsFor(dim);
  const FirstFault fault;
  ForEach(ThreadsOfTeams(rows, team_bits),
          PackRows{LayoutOf(packing, dim), values, rows, team_bits, packed, fault.address()});
  const std::optional<int64_t> bad_row = fault.Find();
  if (!bad_row) return;
  // The CPU's kernel says what is wrong.
  const int64_t count = *bad_row + 1;
  std::vector<float> copy(count * dim);
  gpu::Download(values, copy.data(), std::ssize(copy) * int64_t{sizeof(float)});
  std::vector<uint8_t> unused(count * packing.RowBytes(dim));
  cpu::embedding::QuantizeRows(packing, copy.data(), count, dim, unused.data());
}

void DequantizeRows(Packing packing, const uint8_t* packed, int64_t rows, int64_t dim,
                    float* values) {
  ForEach(rows * dim, UnpackRows{LayoutOf(packing, dim), packed, values});
}

const Counterpart kQuantizeRows(cpu::embedding::QuantizeRows, QuantizeRows);
const Counterpart kDequantizeRows(cpu::embedding::DequantizeRows, DequantizeRows);

}  // namespace
}  // namespace mxnet::cuda
