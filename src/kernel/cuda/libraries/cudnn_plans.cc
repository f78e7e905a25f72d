#include "kernel/cuda/libraries/cudnn_plans.h"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <numeric>
#include <utility>

#include "base/settings.h"
#include "engine/cuda/runtime.h"
#include "kernel/cuda/memory.h"

namespace mxnet::cuda {
namespace {

constexpr size_t kMaxCachedOperations = 2048;
constexpr size_t kTimedPlans = 8;
constexpr int kTimedRuns = 2;

struct Numerics {
  bool allows_tensor_cores;
  bool is_deterministic;

  bool Forbids(cudnnBackendNumericalNote_t note) const {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !allows_tensor_cores) ||
           (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && is_deterministic);
  }

  bool Allows(const GraphPart& configuration) const {
    const GraphPart engine =
        configuration.GetParts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
            .at(0);
    std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes = {};
    const int64_t count = engine.Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                     notes.size(), notes.data());
    return std::none_of(notes.begin(), notes.begin() + count,
                        [&](cudnnBackendNumericalNote_t note) { return Forbids(note); });
  }
};

class Stopwatch {
 public:
  // In milliseconds. The host waits.
  float Time(FunctionRef<void()> work) const {
    Check(cudaEventRecord(start_.get(), CurrentStream()), "recording an event");
    work();
    Check(cudaEventRecord(stop_.get(), CurrentStream()), "recording an event");
    Check(cudaEventSynchronize(stop_.get()), "timing a plan of cuDNN");
    float time = 0;
    Check(cudaEventElapsedTime(&time, start_.get(), stop_.get()), "timing a plan of cuDNN");
    return time;
  }

 private:
  using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

  static Event NewEvent() {
    cudaEvent_t event = nullptr;
    Check(cudaEventCreateWithFlags(&event, cudaEventDefault), "making an event");
    return {event, cudaEventDestroy};
  }

  Event start_ = NewEvent();
  Event stop_ = NewEvent();
};

struct Plan {
  GraphPart part;
  int64_t workspace_bytes = 0;
  float time = std::numeric_limits<float>::infinity();
};

// False if there is no room for its workspace, or its engine declines after all.
bool Execute(const std::shared_ptr<Plan>& plan, std::span<void* const> addresses) {
  storage::Buffer workspace;
  try {
    if (plan->workspace_bytes > 0) workspace = Workspace(plan->workspace_bytes);
  } catch (const Error&) {
    return false;
  }
  Dims ids(addresses.size(), 0);
  std::iota(ids.begin(), ids.end(), 1);
  const GraphPart pack =
      GraphPart(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
          .SetAll(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(addresses),
                  static_cast<const void*>(addresses.data()))
          .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace.data<void>())
          .Finalized();
  KeepUntilDone(plan);
  return Accepted(cudnnBackendExecute(Cudnn(), plan->part.get(), pack.get()), "running a plan");
}

// The ways to run one operation, best first. Making a plan may compile code, so each is made only
// when those before it will not do.
class Choices {
 public:
  Choices(const GraphPart& operation, Numerics numerics, const PlanPolicy& policy)
      : graph_(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR),
        numerics_(numerics),
        workspace_limit_(policy.workspace_limit),
        awaits_timing_(policy.times_plans) {
    graph_.Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, Cudnn())
        .Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
    has_fallback_list_ = Accepted(graph_.TryToFinalize(), "making a graph");
    if (has_fallback_list_) Consult(CUDNN_HEUR_MODE_A);
  }

  bool Run(std::span<void* const> addresses) {
    if (awaits_timing_ && !IsCapturing()) SortByTime(addresses);
    for (size_t i = 0; i < plans_.size() || AddPlan() || AddFallbackPlan(); ++i) {
      if (!Execute(plans_[i], addresses)) continue;
      // An allocation that fails empties the pool, so those plans are not tried first again.
      const auto chosen = plans_.begin() + static_cast<int64_t>(i);
      std::rotate(plans_.begin(), chosen, chosen + 1);
      return true;
    }
    return false;
  }

 private:
  void Consult(cudnnBackendHeurMode_t mode) {
    GraphPart heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_)
        .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    if (!Accepted(heuristics.TryToFinalize(), "choosing engines")) return;
    const int64_t most =
        heuristics.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    for (const GraphPart& configuration : heuristics.GetParts(
             CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, most)) {
      if (numerics_.Allows(configuration)) configurations_.push_back(configuration);
    }
  }

  // False if there are no more.
  bool AddPlan() {
    while (!configurations_.empty()) {
      Plan plan = {GraphPart(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)};
      plan.part.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, Cudnn())
          .Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configurations_.front());
      configurations_.pop_front();
      // Whatever keeps one engine from working, such as a failure to compile, another may work.
      if (plan.part.TryToFinalize() != CUDNN_STATUS_SUCCESS) continue;
      plan.part.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                    &plan.workspace_bytes);
      if (plan.workspace_bytes > workspace_limit_) continue;
      plans_.push_back(std::make_shared<Plan>(std::move(plan)));
      return true;
    }
    return false;
  }

  // That list is for when nothing else works, and is not meant to be fast.
  bool AddFallbackPlan() {
    if (std::exchange(has_fallback_list_, false)) Consult(CUDNN_HEUR_MODE_FALLBACK);
    return AddPlan();
  }

  void SortByTime(std::span<void* const> addresses) {
    awaits_timing_ = false;
    if (plans_.empty() && !AddPlan()) AddFallbackPlan();
    while (plans_.size() < kTimedPlans) {
      if (!AddPlan()) break;
    }
    if (plans_.size() < 2) return;
    const Stopwatch stopwatch;
    for (const std::shared_ptr<Plan>& plan : plans_) {
      bool works = true;
      // The first run also loads the code.
      for (int run = 0; works && run < kTimedRuns; ++run) {
        const float time = stopwatch.Time([&] { works = Execute(plan, addresses); });
        if (works) plan->time = std::min(plan->time, time);
      }
    }
    std::ranges::stable_sort(plans_, {}, &Plan::time);
  }

  GraphPart graph_;
  Numerics numerics_;
  int64_t workspace_limit_;
  bool awaits_timing_;
  bool has_fallback_list_ = false;  // Still to be consulted.
  std::deque<GraphPart> configurations_;
  std::vector<std::shared_ptr<Plan>> plans_;
};

}  // namespace

bool RunOperation(CacheKey key, DType dtype, const PlanPolicy& policy,
                  std::span<void* const> addresses, FunctionRef<GraphPart()> describe) {
  // Only float32 loses bits on tensor cores.
  const Numerics numerics = {dtype != DType::kFloat32 || GetSetting(Setting::kAllowTf32) != 0,
                             GetSetting(Setting::kEnforceDeterminism) != 0};
  // Timing may choose another plan, with other roundings, in each process.
  const PlanPolicy used = {policy.times_plans && !numerics.is_deterministic,
                           policy.workspace_limit};
  key << dtype << numerics.allows_tensor_cores << numerics.is_deterministic << used.times_plans
      << used.workspace_limit;
  for (const void* address : addresses) key << AlignmentOf(address);
  const auto make = [&] { return std::make_shared<Choices>(describe(), numerics, used); };
  return OfThisDevice<LruCache<Choices>>()
      .GetOrMake(key, kMaxCachedOperations, make)
      ->Run(addresses);
}

}  // namespace mxnet::cuda
