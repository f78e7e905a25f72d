// Checking indices and offsets. The device repairs them and finds whether there was a fault, and
// the CPU's kernels then say what it was, from copies.
#include "kernel/cuda/device/table_bags.cuh"

#include <vector>

#include "kernel/cpu/embedding/bags.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/segment_sums.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

GivenNumbers NumbersOf(const Tensor& tensor) {
  return {tensor.address, IsFloat(tensor.dtype), ElementSize(tensor.dtype) == 8};
}

FirstFault Repair(const Tensor& indices, const Tensor& offsets,
                  std::span<const int64_t> feature_rows, int32_t replacement, const Tensor& rows,
                  const Tensor& starts) {
  FirstFault fault;
  const int64_t count = offsets.size();
  const storage::Buffer clamped = Workspace<int64_t>(count);
  ForEach(count, ClampOffsets{NumbersOf(offsets), indices.size(), clamped.data<int64_t>()});
  Segments all = {.terms = {clamped.data(), nullptr, nullptr, 1},
                  .num_terms = count,
                  .width = 1,
                  .starts = nullptr,
                  .count = 1};
  const storage::Buffer tiles = SumAllTiles(all, DType::kInt64, "math::Maximum");
  ForEach(count, RaiseOffsets{NumbersOf(offsets), indices.size(), all, starts.data<int64_t>(),
                              fault.address()});
  const int64_t features = std::ssize(feature_rows);
  const storage::Buffer limits = Uploaded(feature_rows);
  ForEach(indices.size(), ReadBagIndices{NumbersOf(indices), starts.data<int64_t>(),
                                         (count - 1) / features, limits.data<int64_t>(), features,
                                         replacement, rows.data<int32_t>(), fault.address()});
  return fault;
}

void RepairBags(const Tensor& indices, const Tensor& offsets, std::span<const int64_t> feature_rows,
                int32_t replacement, const Tensor& rows, const Tensor& starts) {
  Repair(indices, offsets, feature_rows, replacement, rows, starts);
}

cpu::embedding::Faults ReadBags(const Tensor& indices, const Tensor& offsets,
                                std::span<const int64_t> feature_rows, int32_t replacement,
                                const Tensor& rows, const Tensor& starts) {
  if (!Repair(indices, offsets, feature_rows, replacement, rows, starts).Find()) return {};
  std::vector<storage::Buffer> copies;
  const auto on_host = [&](const Tensor& tensor) -> Tensor {
    void* const copy = copies.emplace_back(tensor.bytes()).data();
    gpu::Download(tensor.address, copy, tensor.bytes());
    return {copy, tensor.shape, tensor.dtype};
  };
  return cpu::embedding::ReadBags(on_host(indices), on_host(offsets), feature_rows, replacement,
                                  on_host(rows), on_host(starts));
}

void RequireSoundStarts(std::span<const int64_t> starts, int64_t num_rows) {
  const FirstFault fault;
  ForEach(std::ssize(starts), CheckStarts{starts.data(), num_rows, fault.address()});
  if (!fault.Find()) return;
  std::vector<int64_t> copy(starts.size());
  gpu::Download(starts.data(), copy.data(), static_cast<int64_t>(starts.size_bytes()));
  cpu::embedding::RequireSoundStarts(copy, num_rows);
}

const Counterpart kReadBags(cpu::embedding::ReadBags, ReadBags);
const Counterpart kRepairBags(cpu::embedding::RepairBags, RepairBags);
const Counterpart kRequireSoundStarts(cpu::embedding::RequireSoundStarts, RequireSoundStarts);

}  // namespace
}  // namespace mxnet::cuda
