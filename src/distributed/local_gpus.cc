#include "distributed/local_gpus.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/settings.h"
#include "distributed/gpu_network.h"
#include "engine/engine.h"
#include "engine/gpu_stream.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"

namespace mxnet::distributed {
namespace {

using Members = std::vector<std::unique_ptr<GroupMember>>;

int DeviceOf(const NDArray& array) { return array.context().id; }

gpu::Stream& StreamOf(const NDArray& array) {
  return gpu::Stream::Of(DeviceOf(array), gpu::Stream::Role::kCollective);
}

// In the order of their GPUs, which is that of a group's members. Empty if they suit no group.
NDArrays ByDevice(std::span<const NDArray> arrays) {
  const auto is_suitable = [&](const NDArray& array) {
    return array.context().type == DeviceType::kGpu && array.spec() == arrays[0].spec() &&
           array.bytes() > 0;
  };
  if (arrays.size() < 2 || !std::ranges::all_of(arrays, is_suitable)) return {};
  NDArrays sorted = Detached(arrays);
  std::ranges::sort(sorted, {}, DeviceOf);
  return std::ranges::adjacent_find(sorted, {}, DeviceOf) == sorted.end() ? sorted : NDArrays();
}

int PlaceOf(std::span<const NDArray> arrays, const NDArray& neighbour) {
  return static_cast<int>(std::ranges::find(arrays, neighbour.context(), &NDArray::context) -
                          arrays.begin());
}

// Null if there can be none.
const Members* GroupFor(std::span<const NDArray> arrays) {
  if (arrays.empty() || GetSetting(Setting::kUseNccl) == 0) return nullptr;
  static std::mutex mutex;
  static auto* const groups = new std::map<std::vector<int>, Members>();  // Never destroyed.
  std::vector<int> devices(arrays.size());
  std::ranges::transform(arrays, devices.begin(), DeviceOf);
  const std::scoped_lock lock(mutex);
  const auto [group, is_new] = groups->try_emplace(devices);
  try {
    if (is_new) group->second = TheGpuNetwork().Group(devices);
  } catch (const Error& error) {
    static bool has_warned = false;
    if (!std::exchange(has_warned, true)) {
      Warn(Text("the 'nccl' store will copy between GPUs, as 'device' does: ", error.what()));
    }
  }
  return group->second.empty() ? nullptr : &group->second;
}

// Runs `body` with the turns of all the arrays' streams, given that of the first. The engine knows
// only of that one, so the others start where it is, and it then waits for them.
void WithTurns(std::span<const NDArray> arrays, const NDArray& extra, FunctionRef<void()> body) {
  // An array takes its memory on first use, which must be in a turn of its own GPU.
  arrays[0].tensor();
  if (extra.context() == arrays[0].context()) extra.tensor();
  if (arrays.size() == 1) return body();
  gpu::Stream& outer = *gpu::Stream::Current();
  gpu::Stream& inner = StreamOf(arrays[1]);
  const gpu::Point start = outer.Mark();
  inner.Submit([&] {
    inner.WaitFor(start);
    WithTurns(arrays.subspan(1), extra, body);
  });
  gpu::TheDriver().Select(outer.device());
  outer.WaitFor(inner.Now());
}

// Schedules `call` for each member, whose array is that of `arrays`. `extra` is a further array of
// one member, the root. As collectives these run one at a time, which NCCL asks for.
template <class Call>
void PushToMembers(const Members& members, NDArrays arrays, NDArray extra,
                   engine::Dependencies dependencies, Call call) {
  const engine::Cost cost = {.bytes = extra.bytes() * std::ssize(arrays),
                             .stream = &StreamOf(arrays[0])};
  auto body = [&members, arrays = std::move(arrays), extra = std::move(extra),
               call](const std::string* obstacle) {
    if (obstacle != nullptr) return;
    const int root = PlaceOf(arrays, extra);
    const auto call_all = [&] {
      for (size_t i = 0; i < arrays.size(); ++i) {
        call(*members[i], StreamOf(arrays[i]).queue(), arrays[i].tensor(), extra.tensor(), root);
      }
    };
    WithTurns(arrays, extra, [&] { TheGpuNetwork().Together(call_all); });
  };
  engine::Engine::Get().PushCollective(std::move(body), std::move(dependencies), cost);
}

}  // namespace

NDArray SumAmongGpus(std::span<const NDArray> terms) {
  NDArrays sorted = ByDevice(terms);
  const Members* const members = terms[0].dtype() != DType::kBool ? GroupFor(sorted) : nullptr;
  if (members == nullptr) return {};
  const ModeScope unrecorded({});
  engine::Dependencies dependencies;
  for (NDArray& term : sorted) {
    term = InDType(term, ComputeDType(term.dtype()));
    dependencies.push_back(term.AsRead());
  }
  const NDArray sum(sorted[0].spec(), terms[0].context());
  dependencies.push_back(sum.AsWritten());
  PushToMembers(*members, sorted, sum, dependencies,
                [](GroupMember& member, auto queue, const Tensor& term, const Tensor& result,
                   int root) { member.Sum(queue, term, result.address, root); });
  return InDType(sum, terms[0].dtype());
}

bool BroadcastAmongGpus(const NDArray& value, std::span<const NDArray> targets) {
  NDArrays arrays = Detached(targets);
  const int place = PlaceOf(arrays, value);
  if (place == std::ssize(arrays)) {
    arrays.push_back(value.Detached());
  } else if (arrays[place].spec() != value.spec() ||
             (arrays[place].Overlaps(value) && !arrays[place].IsSameMemory(value))) {
    return false;
  }
  arrays = ByDevice(arrays);
  const Members* const members = GroupFor(arrays);
  if (members == nullptr) return false;
  engine::Dependencies dependencies = {value.AsRead()};
  for (const NDArray& array : arrays) {
    if (!array.IsSameMemory(value)) dependencies.push_back(array.AsWritten());
  }
  PushToMembers(
      *members, arrays, value.Detached(), dependencies,
      [](GroupMember& member, auto queue, const Tensor& target, const Tensor& source, int root) {
        member.Broadcast(queue, source.address, target.address, target.bytes(), root);
      });
  return true;
}

}  // namespace mxnet::distributed
