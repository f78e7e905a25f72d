#include "distributed/collectives.h"

#include <algorithm>
#include <array>

#include "base/settings.h"
#include "distributed/job.h"
#include "distributed/rounds.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"

namespace mxnet::distributed {
namespace {

constexpr std::array kReductionNames = {"all_reduce", "all_reduce (max)", "all_reduce (min)"};

bool IsOnGpu(const NDArray& array) { return array.context().type == DeviceType::kGpu; }

// Where a round finds its arrays: on a GPU if all are on that one, and otherwise on the host.
class Venue {
 public:
  Venue() = default;
  explicit Venue(Arrays first, Arrays second = {}) : is_gpu_(IsOnGpu(first[0])) {
    const auto is_beside = [&](auto& array) { return array.context() == first[0].context(); };
    is_gpu_ = is_gpu_ && !first[0].is_sparse() && std::ranges::all_of(first, is_beside) &&
              std::ranges::all_of(second, is_beside);
  }

  // What it reads in the arrays' place.
  NDArrays Sources(Arrays arrays) const {
    NDArrays sources;
    for (const NDArray& array : arrays) sources.push_back(Has(array) ? array : CopyOf(array, {}));
    return sources;
  }

  // What it writes in their place, for Deliver to pass on.
  NDArrays Targets(Arrays arrays) const {
    NDArrays targets;
    for (const NDArray& array : arrays) {
      targets.push_back(Has(array) ? array : NDArray(array.spec(), {}));
    }
    return targets;
  }

 private:
  bool Has(const NDArray& array) const { return is_gpu_ || !IsOnGpu(array); }

  bool is_gpu_ = false;
};

void Deliver(Arrays results, Arrays targets) {
  for (size_t i = 0; i < targets.size(); ++i) {
    if (&results[i].chunk() != &targets[i].chunk()) CopyInto(results[i], targets[i]);
  }
}

CollectiveCall CallOn(std::string action, Arrays arrays, Names names) {
  Require(names.empty() || names.size() == arrays.size(), action, ": got ", names.size(),
          " names for ", arrays.size(), " arrays");
  const CollectiveCall call(
      Intent(std::move(action), SpecsOf(arrays), {names.begin(), names.end()}));
  // Another rank may have some, and must be told.
  if (arrays.empty()) call.Push([](CollectiveCall::Begin begin) { begin(); }, {});
  return call;
}

// Calls `body(begin, count)` for each bucket: a run of dense arrays, or a sparse one alone.
void ForEachBucket(Arrays arrays, FunctionRef<void(size_t, size_t)> body) {
  const int64_t limit = GetSetting(Setting::kBucketKilobytes) << 10;
  for (size_t begin = 0, end = 0; begin < arrays.size(); begin = end) {
    int64_t bytes = arrays[end++].bytes();
    while (end < arrays.size() && bytes < limit && !arrays[begin].is_sparse() &&
           !arrays[end].is_sparse()) {
      bytes += arrays[end++].bytes();
    }
    body(begin, end - begin);
  }
}

// Ranks whose buckets differ would send messages of different sizes.
std::string WithBucketSize(std::string_view action) {
  const auto& setting = AllSettings()[static_cast<size_t>(Setting::kBucketKilobytes)];
  const std::string size = Text(GetSetting(Setting::kBucketKilobytes));
  return size == setting.default_value ? Text(action) : Text(action, " by ", size, " KiB");
}

NDArrays GatherSparse(const CollectiveCall& call, const NDArray& array) {
  NDArrays copies;
  for (int rank = 0; rank < ThisWorld().size; ++rank) copies.emplace_back(array.spec(), Context());
  rounds::ShareSparse(call, Venue().Sources({&array, 1})[0], copies);
  return copies;
}

void CheckShards(std::string_view action, Arrays arrays, const NDArray& shard) {
  Require(!arrays.empty(), action, ": got no arrays");
  Require(!shard.is_sparse() && std::ranges::none_of(arrays, &NDArray::is_sparse), action,
          ": got a sparse array; expected dense ones");
  int64_t size = 0;
  for (const NDArray& array : arrays) size += array.size();
  Require(size <= shard.size() * ThisWorld().size, action, ": the arrays have ", size,
          " elements, which is more than ", ThisWorld().size, " shards of ", shard.size(), " hold");
}

CollectiveCall CallOnShards(std::string_view action, Arrays arrays, const NDArray& shard,
                            Names names) {
  CheckShards(action, arrays, shard);
  return CallOn(Text(action, " (shards of ", shard.size(), " ", shard.dtype(), ")"), arrays, names);
}

}  // namespace

void AllReduce(Arrays sources, Arrays targets, Reduction reduction, Names names) {
  Require(sources.size() == targets.size(), "all_reduce: got ", targets.size(), " targets for ",
          sources.size(), " arrays");
  for (size_t i = 0; i < sources.size(); ++i) {
    const ArraySpec& spec = sources[i].spec();
    Require(targets[i].spec() == spec, "all_reduce: target ", i, " is ", targets[i].spec(),
            "; expected ", spec);
    Require(!spec.is_sparse() || reduction == Reduction::kSum, "all_reduce: array ", i, " is ",
            spec.stype, ", and so can only be summed");
    Require(!targets[i].Overlaps(sources[i]) || targets[i].IsSameMemory(sources[i]),
            "all_reduce: target ", i, " overlaps a part of its source");
  }
  const ModeScope unrecorded({});
  const CollectiveCall call =
      CallOn(WithBucketSize(kReductionNames[static_cast<size_t>(reduction)]), sources, names);
  ForEachBucket(sources, [&](size_t begin, size_t count) {
    if (sources[begin].is_sparse()) {
      CopyInto(Invoke("add_n", GatherSparse(call, sources[begin]))[0], targets[begin]);
      return;
    }
    const Arrays from = sources.subspan(begin, count);
    const Arrays to = targets.subspan(begin, count);
    const Venue venue(from, to);
    const NDArrays results = venue.Targets(to);
    rounds::AllReduce(call, venue.Sources(from), results, reduction);
    Deliver(results, to);
  });
}

void Broadcast(Arrays arrays, int root, Names names) {
  const int size = ThisWorld().size;
  Require(root >= 0 && root < size, "broadcast: root is ", root, "; expected 0 to ", size - 1);
  const ModeScope unrecorded({});
  const CollectiveCall call =
      CallOn(WithBucketSize(Text("broadcast from rank ", root)), arrays, names);
  ForEachBucket(arrays, [&](size_t begin, size_t count) {
    const Arrays bucket = arrays.subspan(begin, count);
    const NDArrays staged = Venue(bucket).Sources(bucket);
    if (staged[0].is_sparse()) {
      NDArrays copies(size);
      copies[root] = staged[0];
      rounds::ShareSparse(call, staged[0], copies);
    } else {
      rounds::Broadcast(call, staged, root);
    }
    Deliver(staged, bucket);
  });
}

NDArrays AllGatherEach(const NDArray& array, Names names) {
  const ModeScope unrecorded({});
  const CollectiveCall call = CallOn("all_gather", {&array, 1}, names);
  NDArrays copies;
  if (array.is_sparse()) {
    copies = GatherSparse(call, array);
  } else {
    while (std::ssize(copies) < ThisWorld().size) {
      copies.emplace_back(array.spec(), IsOnGpu(array) ? array.context() : Context());
    }
    rounds::AllGather(call, array, copies);
  }
  for (NDArray& copy : copies) {
    if (copy.context() != array.context()) copy = CopyOf(copy, array.context());
  }
  return copies;
}

void ReduceScatter(Arrays sources, const NDArray& shard, Names names) {
  const ModeScope unrecorded({});
  const CollectiveCall call = CallOnShards("reduce_scatter", sources, shard, names);
  const Venue venue(sources, {&shard, 1});
  const NDArrays results = venue.Targets({&shard, 1});
  rounds::ReduceScatter(call, venue.Sources(sources), results[0]);
  Deliver(results, {&shard, 1});
}

void AllGather(const NDArray& shard, Arrays targets, Names names) {
  const ModeScope unrecorded({});
  const CollectiveCall call = CallOnShards("all_gather", targets, shard, names);
  const Venue venue(targets, {&shard, 1});
  const NDArrays results = venue.Targets(targets);
  rounds::AllGather(call, venue.Sources({&shard, 1})[0], results);
  Deliver(results, targets);
}

std::vector<std::string> AllGatherTexts(std::string text, std::string action) {
  // Shared, since an interrupt may end the wait before the round.
  const auto texts = std::make_shared<std::vector<std::string>>();
  const auto round = [texts, text = std::move(text)](CollectiveCall::Begin begin) {
    *texts = ExchangeTexts(begin(), text);
  };
  CollectiveCall(Intent(std::move(action), {})).PushAndWait(round);
  return std::move(*texts);
}

void Barrier(std::string action) { AllGatherTexts({}, std::move(action)); }

}  // namespace mxnet::distributed
