#include <algorithm>
#include <map>
#include <unordered_map>

#include "executor/passes/fusion.h"
#include "operator/dispatch.h"
#include "operator/tensor/elementwise_chain.h"

namespace mxnet {
namespace {

constexpr int64_t kMinSize = 8192;  // Smaller values stay in cache as it is.
constexpr size_t kMaxLinks = 24;
// A generated kernel holds all its inputs in registers, and their addresses among its arguments.
constexpr size_t kMaxGpuInputs = 32;

bool CanLink(const Step& step, const StepIndex& index) {
  const Specs inputs = index.program().SpecsOf(step.inputs);
  const Specs outputs = index.program().SpecsOf(step.outputs);
  const Signature call = {{*step.attrs}, inputs, outputs};
  // On a GPU each step is a launch, so the smallest gain most.
  const bool suits = index.program().is_for_gpu()
                         ? JoinsGpuKernel(call) && outputs[0].shape.size() > 0
                         : RunsInBlocks(call) && outputs[0].shape.size() >= kMinSize;
  return suits && inputs.size() <= kMaxLinks && IsPure(step, index);
}

// Element-wise steps of one size that follow each other, and the views of their results.
class Group {
 public:
  explicit Group(StepIndex& index) : index_(index), program_(index.program()) {}

  void Visit(int position) {
    const Step& step = *index_.at(position);
    const bool depends =
        std::ranges::any_of(step.inputs, [&](int id) { return sources_.contains(id); });
    if (step.attrs->op().is_view && index_.AreSteady(step.outputs)) {
      if (sources_.contains(step.inputs[0])) {
        sources_[step.outputs[0]] = sources_.at(step.inputs[0]);
        views_.push_back(position);
        return;
      }
      if (!depends) return;
    }
    const bool links = CanLink(step, index_);
    const int64_t size = program_.SpecOf(step.outputs[0]).shape.size();
    // Work on small values, such as statistics, may go ahead of the group.
    if (!links && !depends && size < kMinSize && IsPure(step, index_)) return;
    const bool is_full =
        links_.size() == kMaxLinks ||
        (program_.is_for_gpu() && num_inputs_ + step.inputs.size() > kMaxGpuInputs);
    if (!links || size != size_ || is_full) Close();
    if (!links) return;
    num_inputs_ +=
        std::ranges::count_if(step.inputs, [&](int id) { return !sources_.contains(id); });
    size_ = size;
    links_.push_back(position);
    sources_[step.outputs[0]] = step.outputs[0];
  }

  void Close() {
    if (links_.size() > 1) Fuse();
    num_inputs_ = 0;
    links_.clear();
    views_.clear();
    sources_.clear();
  }

 private:
  // The results that something outside the group reads, the last link's first.
  Indices Results() const {
    Indices results = index_.at(links_.back())->outputs;
    const auto is_inside = [&](int reader) {
      return std::ranges::binary_search(links_, reader) ||
             std::ranges::binary_search(views_, reader);
    };
    for (const auto& [id, source] : sources_) {
      const bool leaves =
          index_.IsKept(id) || !std::ranges::all_of(index_.ReadersOf(id), is_inside);
      if (leaves && std::ranges::count(results, source) == 0) results.push_back(source);
    }
    std::sort(results.begin() + 1, results.end());
    return results;
  }

  int SlotOfInput(int id, const Shape& shape, ElementwiseChain& chain, Indices& inputs) const {
    const ArraySpec& spec = program_.SpecOf(id);
    const Shape broadcast_to = spec.shape.size() == size_ ? Shape() : shape;
    const auto found = std::ranges::find_if(chain.slots, [&](const ElementwiseChain::Slot& slot) {
      return slot.input >= 0 && inputs[slot.input] == id && slot.broadcast_to == broadcast_to;
    });
    if (found != chain.slots.end()) return static_cast<int>(found - chain.slots.begin());
    chain.slots.push_back({.dtype = spec.dtype,
                           .input = static_cast<int>(inputs.size()),
                           .broadcast_to = broadcast_to});
    inputs.push_back(id);
    return static_cast<int>(chain.slots.size()) - 1;
  }

  void Fuse() {
    Step fused = {.outputs = Results()};
    // If all go to memory anyway, only launches are saved.
    if (fused.outputs.size() == links_.size() && !program_.is_for_gpu()) return;
    ElementwiseChain chain;
    std::unordered_map<int, int> slots;
    for (const int position : links_) {
      const Step& step = *index_.at(position);
      const Specs outputs = program_.SpecsOf(step.outputs);
      Indices inputs;
      for (const int id : step.inputs) {
        inputs.push_back(sources_.contains(id)
                             ? slots.at(sources_.at(id))
                             : SlotOfInput(id, outputs[0].shape, chain, fused.inputs));
      }
      const int slot = slots[step.outputs[0]] = static_cast<int>(chain.slots.size());
      chain.slots.push_back({.dtype = outputs[0].dtype});
      chain.links.push_back({step.attrs, inputs, slot});
      const Kernel kernel = Dispatch({{*step.attrs}, program_.SpecsOf(step.inputs), outputs}, {});
      chain.work_per_element += 1 + (kernel.work / size_ / 2);
    }
    for (int i = 0; i < std::ssize(fused.outputs); ++i) {
      chain.slots[slots.at(fused.outputs[i])].output = i;
    }
    fused.attrs = AsOperator(std::move(chain));

    std::vector<Step> steps = {fused};
    for (const int position : views_) {
      // Those of temporaries are now dead, and go with the other dead steps.
      steps.push_back(*index_.at(position));
      index_.Remove(position);
    }
    for (const int position : links_) index_.Remove(position);
    index_.Replace(links_.back(), std::move(steps));
  }

  StepIndex& index_;
  const Program& program_;
  int64_t size_ = 0;
  size_t num_inputs_ = 0;  // From outside, counted once for each reader.
  std::vector<int> links_;
  std::vector<int> views_;
  std::map<int, int> sources_;  // For each value made here, the result that it shows.
};

}  // namespace

void FuseElementwiseChains(StepIndex& index) {
  Group group(index);
  for (int position = 0; position < index.size(); ++position) group.Visit(position);
  group.Close();
}

}  // namespace mxnet
