// Each 8-bit layer works out its scales from ranges, biases and BatchNorm's vectors, in a dozen
// tiny steps that together would take as long as a small convolution. So one step does all of that
// for the whole plan, and does it again only when one of those inputs has been written.
#include <algorithm>
#include <cstring>
#include <mutex>

#include "executor/passes/fusion.h"
#include "executor/passes/side_steps.h"
#include "operator/fused.h"

namespace mxnet {
namespace {

constexpr int64_t kMaxElements = 1 << 16;

class Memory {
 public:
  explicit Memory(SideSteps steps) : steps_(std::move(steps)) {}

  void Recall(const KernelCallEx& call) {
    const std::scoped_lock lock(mutex_);
    if (!IsCurrent(call.inputs)) Compute(call);
    for (size_t i = 0; i < results_.size(); ++i) {
      const Tensor result = results_[i].tensor();
      std::memcpy(call.outputs[i].tensor().address, result.address, result.bytes());
    }
  }

 private:
  struct Stamp {
    explicit Stamp(const NDArray& array)
        : chunk(array.chunk().id()),
          version(array.chunk().version()),
          offset(array.byte_offset()) {}
    bool operator==(const Stamp&) const = default;

    uint64_t chunk;
    uint64_t version;
    int64_t offset;
  };

  bool IsCurrent(std::span<const NDArray> inputs) const {
    return !results_.empty() &&
           std::ranges::equal(inputs, stamps_, [](const NDArray& input, const Stamp& stamp) {
             return input.chunk().is_versioned() && Stamp(input) == stamp;
           });
  }

  void Compute(const KernelCallEx& call) {
    results_.clear();
    stamps_.clear();
    SideSteps::Arrays values;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      values[steps_.given()[i]] = call.inputs[i];
      stamps_.emplace_back(call.inputs[i]);
    }
    values = steps_.Run(std::move(values), call.outputs[0].context(), call.is_train);
    for (const int id : steps_.results()) results_.push_back(values.at(id));
  }

  SideSteps steps_;
  std::mutex mutex_;
  std::vector<Stamp> stamps_;
  std::vector<NDArray> results_;
};

struct RememberedAttrs : OpAttrs {
  explicit RememberedAttrs(SideSteps steps)
      : OpAttrs(GetFusedOp("fused:remembered"), {}),
        memory(std::make_unique<Memory>(std::move(steps))) {}

  std::unique_ptr<Memory> memory;
};

const OperatorFamily kFamily([] {
  RegisterFused<NoFusedParams>(
      "fused:remembered", "Values that depend only on vectors which seldom change.",
      [](const KernelCallEx& call) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): the pass made it.
        static_cast<const RememberedAttrs&>(call.attrs).memory->Recall(call);
      });
});

bool HasInt8Steps(const StepIndex& index) {
  for (int position = 0; position < index.size(); ++position) {
    if (index.Is(position, "_rescale") || index.Is(position, "_int8_convolution_last")) return true;
  }
  return false;
}

// For each step, whether it makes small values from nothing but small vectors among the inputs.
std::vector<bool> FindScaleSteps(const StepIndex& index) {
  std::vector<bool> is_found(index.size());
  const auto is_small = [&](int id) {
    const int64_t size = index.program().SpecOf(id).shape.size();
    return size > 0 && size <= kMaxElements;
  };
  const auto is_known = [&](int id) -> bool {
    if (index.WriterOf(id) != StepIndex::kNoStep) return is_found[index.WriterOf(id)];
    return is_small(id) && index.program().SpecOf(id).shape.rank() <= 1;
  };
  for (int position = 0; position < index.size(); ++position) {
    const Step& step = *index.at(position);
    is_found[position] = IsPure(step, index) && std::ranges::all_of(step.inputs, is_known) &&
                         std::ranges::all_of(step.outputs, is_small);
  }
  return is_found;
}

}  // namespace

void RememberScales(StepIndex& index) {
  if (!HasInt8Steps(index)) return;
  const std::vector<bool> is_found = FindScaleSteps(index);
  std::vector<Step> steps;
  ValueIds results;
  for (int position = 0; position < index.size(); ++position) {
    if (!is_found[position]) continue;
    std::ranges::copy_if(steps.emplace_back(*index.at(position)).outputs, back_inserter(results),
                         [&](int id) { return index.IsWantedBeyond(id, is_found); });
    index.Remove(position);
  }
  if (results.empty()) return;
  SideSteps side(std::move(steps), results, index.program());
  const Indices inputs(side.given().begin(), side.given().end());
  index.Replace(static_cast<int>(std::ranges::find(is_found, true) - is_found.begin()),
                {{std::make_shared<RememberedAttrs>(std::move(side)), inputs,
                  Indices(results.begin(), results.end())}});
}

}  // namespace mxnet
