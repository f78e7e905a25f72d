// Histograms, closeness and finiteness.
#include "kernel/cpu/summaries.h"

#include <vector>

#include "kernel/cuda/device/summaries.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/map.h"
#include "kernel/cuda/memory.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

// The edges depend on no array, so the host computes them, and rounds them just as it always does.
void SpreadEdges(double low, double high, const Tensor& output, const Tensor& edges) {
  std::vector<std::byte> narrow(output.bytes());
  std::vector<double> wide(edges.size());
  cpu::SpreadEdges(low, high, {narrow.data(), output.shape, output.dtype},
                   {wide.data(), edges.shape, edges.dtype});
  gpu::Upload(narrow.data(), output.address, output.bytes());
  gpu::Upload(wide.data(), edges.address, edges.bytes());
}

void CheckEdges(const Tensor& edges) {
  std::vector<double> on_host(edges.size());
  gpu::Download(edges.address, on_host.data(), edges.bytes());
  cpu::CheckEdges({on_host.data(), edges.shape, edges.dtype});
}

void CountIntoBins(const Tensor& data, const Tensor& edges, const Tensor& counts) {
  // Enough to outweigh adding a block's counts to the whole.
  constexpr int64_t kElementsForEachThread = 16;
  gpu::Zero(counts.address, counts.bytes());
  Launch("summaries.cuh", Instance("CountIntoBins", data.dtype),
         GridFor((data.size() + kElementsForEachThread - 1) / kElementsForEachThread),
         HistogramArgs{data.address, data.size(), edges.data<double>(), counts.size(),
                       counts.data<int64_t>()});
}

void AllClose(const math::Closeness& closeness, const Tensor& a, const Tensor& b,
              const Tensor& verdict) {
  Fill(verdict, Scalar::Integer(1));
  Launch("summaries.cuh", Instance("ClearUnlessClose", DType::kFloat64), GridFor(a.size()),
         ClosenessArgs{DynamicArray::Of(a), DynamicArray::Of(b), a.size(), closeness,
                       verdict.data<uint8_t>()});
}

void AllFinite(std::span<const Tensor> arrays, bool starts_anew, const Tensor& verdict) {
  if (starts_anew) Fill(verdict, Scalar::Integer(1));
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16}) {
    FinitenessArgs args = {.arrays = {}, .count = 0, .pieces = 0, .verdict = verdict.data<float>()};
    const auto launch = [&] {
      Launch("summaries.cuh", Instance("ClearUnlessFinite", dtype), BlockForEach(args.pieces),
             args);
      args.count = 0;
      args.pieces = 0;
    };
    for (const Tensor& array : arrays) {
      if (array.dtype != dtype) continue;
      if (args.count == FinitenessArgs::kMostArrays) launch();
      args.arrays[args.count++] = {array.address, array.size(), args.pieces};
      args.pieces += (array.size() + FinitenessArgs::kPiece - 1) / FinitenessArgs::kPiece;
    }
    launch();
  }
}

const Counterpart kSpreadEdges(cpu::SpreadEdges, SpreadEdges);
const Counterpart kCheckEdges(cpu::CheckEdges, CheckEdges);
const Counterpart kCountIntoBins(cpu::CountIntoBins, CountIntoBins);
const Counterpart kAllClose(cpu::AllClose, AllClose);
const Counterpart kAllFinite(cpu::AllFinite, AllFinite);

}  // namespace
}  // namespace mxnet::cuda
