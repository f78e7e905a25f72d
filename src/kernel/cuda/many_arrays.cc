// Measuring and clearing many arrays at once.
#include "kernel/cuda/device/many_arrays.cuh"

#include <map>

#include "kernel/cpu/update.h"
#include "kernel/cuda/array_table.h"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/reals.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

constexpr std::string_view kHeader = "many_arrays.cuh";

void MeasureEach(cpu::Measure measure, std::span<const Tensor> tensors, const Tensor& output) {
  std::map<DType, std::vector<MeasuredArray>> groups;
  for (int place = 0; place < std::ssize(tensors); ++place) {
    const Tensor& tensor = tensors[place];
    groups[tensor.dtype].push_back({tensor.size(), tensor.address, place});
  }
  MeasureArgs args = {.output = RealsOf(output), .takes_root = measure == cpu::Measure::kNorm};
  for (const auto& [dtype, entries] : groups) {
    const std::string kernel = Instance("SumSquaresOfChunks", dtype);
    InTables(entries, args.table, [&] {
      const storage::Buffer of_chunks = Workspace<double>(args.table.num_chunks());
      args.of_chunks = of_chunks.data<double>();
      Launch(kHeader, kernel, BlockForEach(args.table.num_chunks()), args);
      Launch(kHeader, "SumChunks<>", BlockForEach(args.table.count), args);
    });
  }
}

void FillWithZeros(std::span<const Tensor> tensors) {
  std::vector<ByteRange> ranges;
  for (const Tensor& tensor : tensors) ranges.push_back({tensor.bytes(), tensor.address});
  ClearArgs table = {};
  InTables(ranges, table,
           [&] { Launch(kHeader, "Clear<>", BlockForEach(table.num_chunks()), table); });
}

const Counterpart kMeasureEach(cpu::MeasureEach, MeasureEach);
const Counterpart kFillWithZeros(cpu::FillWithZeros, FillWithZeros);

}  // namespace
}  // namespace mxnet::cuda
