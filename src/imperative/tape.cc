#include "imperative/tape.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "imperative/joined_outputs.h"
#include "imperative/mode.h"
#include "imperative/tape_region.h"

namespace mxnet {
namespace {

// The first inputs are the outputs themselves.
class PassThrough final : public TapeFunction {
 public:
  NDArrays Backward(const BackwardRequest& request) override {
    NDArrays grads(request.output_grads.begin(), request.output_grads.end());
    grads.resize(request.needs.size());
    return grads;
  }
};

// Whether the histories of two outputs meet before they reach the inputs.
bool HavePartInCommon(std::span<const NDArray> inputs, std::span<const NDArray> outputs) {
  constexpr size_t kOutside = SIZE_MAX;
  std::unordered_map<const TapeNode*, size_t> owners = {{nullptr, kOutside}};
  for (const NDArray& input : inputs) owners[input.tape().node.get()] = kOutside;
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::vector<const TapeNode*> pending = {outputs[i].tape().node.get()};
    while (!pending.empty()) {
      const auto [owner, is_new] = owners.emplace(pending.back(), i);
      pending.pop_back();
      if (owner->second != i && owner->second != kOutside) return true;
      if (!is_new) continue;
      for (const TapeEntry& entry : owner->first->inputs) pending.push_back(entry.node.get());
    }
  }
  return false;
}

}  // namespace

// Whatever a node owns may own further nodes: a function written in Python keeps its inputs, for
// one. So a destructor that runs within another only leaves its parts to the outer one.
TapeNode::~TapeNode() {
  struct Parts {
    SmallVector<TapeEntry, 3> inputs;
    std::unique_ptr<TapeFunction> function;
    std::shared_ptr<TapeRegion> region;
  };
  thread_local SmallVector<Parts, 4>* left_over = nullptr;
  if (inputs.empty() && !function && !region) return;
  if (left_over != nullptr) {
    left_over->push_back({std::move(inputs), std::move(function), std::move(region)});
    return;
  }
  SmallVector<Parts, 4> pending;
  left_over = &pending;
  Release();
  while (!pending.empty()) {
    const Parts freed = std::move(pending.back());
    pending.pop_back();
  }
  left_over = nullptr;
}

void TapeNode::Release() {
  kind = Kind::kReleased;
  function.reset();
  region.reset();
  inputs.clear();
}

bool IsTracked(const NDArray& array) {
  return array.tape().node && array.tape().node->kind != TapeNode::Kind::kReleased;
}

bool ShouldRecord(std::span<const NDArray> inputs) {
  return ThreadMode().is_recording && std::ranges::any_of(inputs, IsTracked);
}

void MarkVariable(NDArray& array, const NDArray& grad, GradReq req) {
  Require(grad.shape() == array.shape() && grad.dtype() == array.dtype(), "the gradient buffer is ",
          grad.spec(), "; expected ", array.spec(), ", like its variable");
  auto node = std::make_shared<TapeNode>();
  node->outputs = {array.spec()};
  node->contexts = {array.context()};
  node->grad = grad.Detached();
  node->grad_req = req;
  array.set_tape({std::move(node), 0});
}

void Record(std::unique_ptr<TapeFunction> function, std::span<const NDArray> inputs,
            std::span<NDArray> outputs) {
  const auto node = std::make_shared<TapeNode>();
  node->kind = function ? TapeNode::Kind::kCall : TapeNode::Kind::kBarrier;
  node->function = std::move(function);
  for (const NDArray& input : inputs) {
    node->inputs.push_back(IsTracked(input) ? input.tape() : TapeEntry());
  }
  for (NDArray& output : outputs) {
    output.set_tape({node, static_cast<int>(node->outputs.size())});
    node->outputs.push_back(output.spec());
    node->contexts.push_back(output.context());
  }
  TapeRegion::Claim(node);
}

void RecordUnused(std::span<const NDArray> inputs, std::span<NDArray> outputs) {
  if (!ShouldRecord(inputs)) return;
  NDArrays operands(outputs.begin(), outputs.end());
  for (const NDArray& input : inputs) operands.push_back(input);
  Record(std::make_unique<PassThrough>(), operands, outputs);
}

void JoinOutputs(std::span<const NDArray> inputs, std::span<NDArray> outputs) {
  if (!ThreadMode().is_recording || !HavePartInCommon(inputs, outputs)) return;
  const NDArrays operands(outputs.begin(), outputs.end());
  Record(std::make_unique<PassThrough>(), operands, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!IsTracked(operands[i])) outputs[i] = operands[i];
  }
}

bool IsPassThrough(const TapeNode& node) {
  return dynamic_cast<const PassThrough*>(node.function.get()) != nullptr;
}

NDArray Reattached(const NDArray& saved, TapeEntry entry) {
  NDArray array = saved;
  array.set_tape(std::move(entry));
  return array;
}

}  // namespace mxnet
