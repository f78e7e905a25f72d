#include "imperative/recomputation.h"

#include <algorithm>
#include <vector>

#include "imperative/tape_region.h"
#include "operator/op.h"
#include "storage/random_log.h"

namespace mxnet {
namespace {

using Again = std::function<void(std::span<const NDArray>)>;

// Keeps the nodes of a second run alive until their saved values have been taken.
class SecondRun final : public TapeRegion {
 public:
  void Enter(std::span<const NDArray> /*grads*/) override {}
  void Leave() override {}

  std::vector<std::shared_ptr<TapeNode>> nodes;

 private:
  bool Collect(const std::shared_ptr<TapeNode>& node) override {
    node->region.reset();  // Or the two would own each other.
    nodes.push_back(node);
    return true;
  }
};

bool IsSameCall(const TapeNode& first, const TapeNode& second) {
  const auto op_of = [](const TapeNode& node) { return node.op ? &node.op->op() : nullptr; };
  return second.function && op_of(first) == op_of(second) &&
         std::ranges::equal(first.outputs, second.outputs) &&
         std::ranges::equal(first.inputs, second.inputs, [](const auto& one, const auto& other) {
           return (one.node == nullptr) == (other.node == nullptr);
         });
}

class Recomputation final : public TapeRegion {
 public:
  Recomputation(std::string name, Again again) : name_(std::move(name)), again_(std::move(again)) {}

  void RunFirst(FunctionRef<bool()> first) {
    const Scope in_region(this);
    const RandomLog::Scope noting(&random_);
    const bool forgets = first();
    is_collecting_ = false;
    if (forgets) Forget();
  }

  void Enter(std::span<const NDArray> grads) override {
    if (has_forgotten_ && passes_inside_ == 0) Recall(grads);
    ++passes_inside_;
  }

  // A tape that is retained would otherwise keep all that was recomputed.
  void Leave() override {
    if (--passes_inside_ == 0 && has_forgotten_) Forget();
  }

 private:
  void Recall(std::span<const NDArray> grads) {
    const std::vector<std::shared_ptr<TapeNode>> repeated = RunAgain(grads);
    bool is_same = repeated.size() == nodes_.size() && random_.WasRepeated();
    for (size_t i = 0; is_same && i < nodes_.size(); ++i) {
      const auto node = nodes_[i].lock();
      if (!node || node->kind != TapeNode::Kind::kCall) continue;
      is_same = IsSameCall(*node, *repeated[i]);
      if (is_same) node->function = std::move(repeated[i]->function);
    }
    Require(is_same, "backward: ", name_,
            " cannot be recomputed, because it called other operators the second time");
  }

  bool Collect(const std::shared_ptr<TapeNode>& node) override {
    if (is_collecting_) nodes_.push_back(node);
    return is_collecting_;
  }

  void Forget() {
    has_forgotten_ = true;
    for (const auto& weak : nodes_) {
      if (const auto node = weak.lock()) node->function.reset();
    }
  }

  std::vector<std::shared_ptr<TapeNode>> RunAgain(std::span<const NDArray> grads) {
    const auto second = std::make_shared<SecondRun>();
    const Scope in_region(second.get());
    const RandomLog::Scope replaying(&random_);
    random_.Rewind();
    again_(grads);
    return std::move(second->nodes);
  }

  std::string name_;
  Again again_;
  RandomLog random_;
  std::vector<std::weak_ptr<TapeNode>> nodes_;  // In the order of their calls.
  bool is_collecting_ = true;
  bool has_forgotten_ = false;
  int passes_inside_ = 0;  // For a higher order, a graph's node runs a pass within the pass.
};

}  // namespace

void RecordToRecompute(std::string name, FunctionRef<bool()> first, Again again) {
  std::make_shared<Recomputation>(std::move(name), std::move(again))->RunFirst(first);
}

}  // namespace mxnet
