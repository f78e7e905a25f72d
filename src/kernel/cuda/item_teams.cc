#include "kernel/cuda/item_teams.h"

#include <algorithm>
#include <bit>

#include "kernel/cuda/jit/launch.h"

namespace mxnet::cuda {
namespace {

static_assert(kTeamBlockThreads == kBlockThreads);

constexpr int64_t kWarpThreads = 32;
// With less to do, a thread would spend most of its time merging results.
constexpr int64_t kLeastStepsForMember = 4;
constexpr int64_t kLeastStepsForPart = 16;
constexpr int64_t kBlocksForEachMultiprocessor = 8;

int64_t BusyBlocks() {
  return DeviceProperties().multiProcessorCount * kBlocksForEachMultiprocessor;
}

int64_t PowerOfTwoFrom(int64_t number) {
  return static_cast<int64_t>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(number, 1, kBlockThreads))));
}

}  // namespace

ItemTeams TeamsFor(int64_t items, int64_t work, int64_t run) {
  const int64_t useful = PowerOfTwoFrom(work / kLeastStepsForMember);
  if (run == 1) return {static_cast<int>(useful), false};
  const int64_t needed = PowerOfTwoFrom(BusyBlocks() * kBlockThreads / std::max<int64_t>(items, 1));
  const int64_t coalesced = kBlockThreads / std::min(PowerOfTwoFrom(run), kWarpThreads);
  return {static_cast<int>(std::min({useful, needed, coalesced})), true};
}

int PartsFor(const ItemTeams& teams, int64_t items, int64_t work) {
  const int64_t needed = BusyBlocks() / std::max<int64_t>(teams.Blocks(items), 1);
  return static_cast<int>(
      std::max<int64_t>(std::min(needed, work / (teams.size * kLeastStepsForPart)), 1));
}

int WidthFor(DType dtype, int64_t run, std::initializer_list<const void*> arrays) {
  const auto is_aligned = [&](const void* array) {
    return reinterpret_cast<uintptr_t>(array) % (kWideLanes * ElementSize(dtype)) == 0;
  };
  return run % kWideLanes == 0 && std::ranges::all_of(arrays, is_aligned) ? kWideLanes : 1;
}

}  // namespace mxnet::cuda
