// Connectionist temporal classification. The host has read and checked the labels.
#include "kernel/cpu/ctc.h"

#include <algorithm>
#include <unordered_map>

#include "kernel/cuda/device/ctc.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

void AppendLabels(const std::vector<int64_t>& classes, std::vector<CtcLabel>& labels) {
  const int64_t first = std::ssize(labels);
  std::unordered_map<int64_t, int64_t> latest;
  for (int64_t i = 0; i < std::ssize(classes); ++i) {
    const auto [entry, is_first] = latest.try_emplace(classes[i], i);
    if (!is_first) labels[first + std::exchange(entry->second, i)].next_alike = i;
    labels.push_back({classes[i], -1, is_first});
  }
}

void RunBatch(const cpu::CtcBatch& batch, const Tensor* direction, const Tensor* losses,
              const Tensor& result) {
  std::vector<CtcSequence> sequences;
  std::vector<CtcLabel> labels;
  int64_t cells = 0;
  int64_t most_places = 1;
  for (const cpu::CtcTarget& target : batch.targets) {
    const int64_t steps = target.Fits() ? target.steps : 0;
    const int64_t places = (2 * std::ssize(target.labels)) + 1;
    sequences.push_back({steps, places, std::ssize(labels), cells});
    AppendLabels(target.labels, labels);
    cells += steps * places;
    most_places = std::max(most_places, places);
  }
  const bool has_direction = direction != nullptr;
  const storage::Buffer sequences_on_gpu = Uploaded(sequences);
  const storage::Buffer labels_on_gpu = Uploaded(labels);
  const storage::Buffer before = Workspace<double>(has_direction ? 2 * cells : cells);
  const storage::Buffer after = Workspace<double>(has_direction ? 2 * cells : cells);
  const CtcArgs args = {.data = batch.log_probabilities.address,
                        .direction = has_direction ? direction->address : nullptr,
                        .time = result.shape[0],
                        .batch = result.shape[1],
                        .classes = result.shape[2],
                        .blank = batch.blank,
                        .sequences = sequences_on_gpu.data<CtcSequence>(),
                        .labels = labels_on_gpu.data<CtcLabel>(),
                        .before = before.data<double>(),
                        .after = after.data<double>(),
                        .losses = losses != nullptr ? losses->address : nullptr,
                        .result = result.address};
  const int64_t warp = DeviceProperties().warpSize;
  const auto threads = static_cast<unsigned>(
      std::min<int64_t>((most_places + warp - 1) / warp * warp, kBlockThreads));
  gpu::Zero(result.address, result.bytes());
  Launch("ctc.cuh", Instance("FillCtcTables", result.dtype, has_direction),
         BlockForEach(2 * args.batch, threads), args);
  Launch("ctc.cuh", Instance("SubtractCtcShares", result.dtype, has_direction),
         GridFor(args.time * args.batch * warp), args);
}

void CtcLoss(const cpu::CtcBatch& batch, const Tensor& losses, const Tensor& slopes) {
  RunBatch(batch, nullptr, &losses, slopes);
}

void CtcCurvature(const cpu::CtcBatch& batch, const Tensor& direction, const Tensor& changes) {
  RunBatch(batch, &direction, nullptr, changes);
}

const Counterpart kCtcLoss(cpu::CtcLoss, CtcLoss);
const Counterpart kCtcCurvature(cpu::CtcCurvature, CtcCurvature);

}  // namespace
}  // namespace mxnet::cuda
