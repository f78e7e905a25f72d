#include "executor/staged_graph.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/settings.h"
#include "executor/graph/excerpt.h"
#include "executor/graph/graph_inference.h"
#include "executor/graph/placement.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "imperative/tape.h"
#include "operator/inference.h"

namespace mxnet {
namespace {

bool HasOpenShape(const Node& node) {
  if (!node.inputs.empty() || IsDriven(&node)) return false;
  std::vector<Shape> outputs(node.num_outputs());
  ShapeInference shapes(*node.op, {}, outputs);
  node.op->op().infer_shape(shapes);
  return !outputs[0].known();
}

void Show(const Node& node, std::span<const NDArray> inputs, std::span<const NDArray> outputs,
          const Monitor& monitor) {
  using Role = Sighting::Role;
  const ModeScope unrecorded({false, ThreadMode().is_training});
  const std::string_view op = node.op->op().name;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Node& source = *node.inputs[i].node;
    if (source.is_variable()) monitor({source.name, op, Role::kVariable, inputs[i].Detached()});
    monitor({Text(node.name, "_", node.op->input_name(i)), op, Role::kInput, inputs[i].Detached()});
  }
  for (int i = 0; i < std::ssize(outputs); ++i) {
    const Role role = i < node.op->num_visible_outputs() ? Role::kOutput : Role::kHiddenOutput;
    monitor({OutputName(node, i), op, role, outputs[i].Detached()});
  }
}

}  // namespace

bool IsDriven(const Node* node) { return !node->is_variable() && node->op->is_driven(); }

class StagedGraph::Partitioner {
 public:
  Partitioner(StagedGraph& graph, const GraphOptions& options) : graph_(graph), options_(options) {}

  void Run(std::span<const Entry> heads, std::span<const Node* const> order) {
    const auto names = std::views::keys(options_.groups);
    const Placement placement = PlaceNodes(order, {names.begin(), names.end()});
    for (const Node* node : order) {
      const std::optional<std::string>& group = placement.at(node);
      if (node->is_variable()) {
        SlotOf({node, 0});
      } else {
        Assign(*node, group ? std::optional(options_.groups.at(*group)) : std::nullopt);
      }
    }
    // A stage hands on whatever is read beyond it.
    exports_.resize(graph_.stages_.size());
    for (const Node* node : order) {
      for (const Entry& input : node->inputs) Export(input, stage_of_.at(node));
    }
    for (const Entry& head : heads) Export(head, graph_.stages_.size());
    for (size_t i = 0; i < graph_.stages_.size(); ++i) Connect(i);
    for (const Entry& head : heads) graph_.results_.push_back(SlotOf(IdOf(head)));
    MarkSlots(order);
  }

 private:
  size_t SlotOf(OutputId id) { return slots_.emplace(id, slots_.size()).first->second; }

  void Assign(const Node& node, std::optional<Context> context) {
    std::vector<Stage>& stages = graph_.stages_;
    const bool is_open = HasOpenShape(node);
    const bool is_alone = options_.is_monitored || IsDriven(&node) || is_open;
    if (is_alone || stages.empty() || stages.back().node != nullptr ||
        stages.back().context != context) {
      stages.push_back({.node = is_alone ? &node : nullptr, .context = context});
    }
    stage_of_[&node] = stages.size() - 1;
  }

  void Export(const Entry& entry, size_t reader) {
    if (entry.node->is_variable() || slots_.contains(IdOf(entry))) return;
    const size_t writer = stage_of_.at(entry.node.get());
    if (writer == reader) return;
    SlotOf(IdOf(entry));
    exports_[writer].push_back(entry);
  }

  void Connect(size_t index) {
    Stage& stage = graph_.stages_[index];
    if (stage.node == nullptr) {
      Excerpt excerpt = MakeExcerpt(exports_[index],
                                    [&](const Node& node) { return stage_of_.at(&node) == index; });
      for (const Entry& entry : excerpt.sources) stage.inputs.push_back(SlotOf(IdOf(entry)));
      for (const Entry& entry : exports_[index]) stage.outputs.push_back(SlotOf(IdOf(entry)));
      stage.graph = std::make_unique<const CachedGraph>(std::move(excerpt.heads));
      return;
    }
    const Node& node = *stage.node;
    for (const Entry& entry : node.inputs) stage.inputs.push_back(SlotOf(IdOf(entry)));
    for (int i = 0; i < node.num_outputs(); ++i) stage.outputs.push_back(SlotOf({&node, i}));
    // A driven operator may keep state between calls, and that must be this graph's own.
    stage.op =
        IsDriven(&node) ? ParseOp(node.op->op(), node.op->text(), node.op->subgraphs()) : node.op;
    if (HasOpenShape(node)) {
      stage.open_shape = static_cast<int>(graph_.probes_.size());
      graph_.probes_.push_back(exports_[index].front());
    }
  }

  void MarkSlots(std::span<const Node* const> order) {
    graph_.is_mutated_.resize(slots_.size());
    for (const Node* node : order) {
      if (node->is_variable()) continue;
      for (const int i : node->op->mutated_inputs()) {
        graph_.is_mutated_[SlotOf(IdOf(node->inputs[i]))] = true;
      }
    }
    std::vector<bool> is_read_later(slots_.size());
    for (const size_t slot : graph_.results_) is_read_later[slot] = true;
    for (size_t i = graph_.stages_.size(); i-- > 0;) {
      for (const size_t slot : graph_.stages_[i].inputs) {
        if (!is_read_later[slot]) graph_.stages_[i].last_reads.push_back(slot);
        is_read_later[slot] = true;
      }
    }
  }

  StagedGraph& graph_;
  const GraphOptions& options_;
  std::unordered_map<const Node*, size_t> stage_of_;
  std::map<OutputId, size_t> slots_;
  std::vector<std::vector<Entry>> exports_;  // For each stage.
};

StagedGraph::StagedGraph(std::span<const Entry> heads, std::span<const Node* const> order,
                         const GraphOptions& options)
    : probes_(heads.begin(), heads.end()) {
  Partitioner(*this, options).Run(heads, order);
}

NDArrays StagedGraph::Call(const GraphCall& call, Context context) const {
  std::vector<NDArray> slots(call.inputs.begin(), call.inputs.end());
  slots.resize(is_mutated_.size());
  for (const Stage& stage : stages_) {
    const Context here = stage.context.value_or(context);
    NDArrays inputs;
    for (const size_t slot : stage.inputs) {
      const bool must_move = slots[slot].context() != here && !is_mutated_[slot];
      inputs.push_back(must_move ? CopyOf(slots[slot], here) : slots[slot]);
    }
    for (const size_t slot : stage.last_reads) slots[slot] = {};
    NDArrays outputs = stage.graph ? stage.graph->Call({.inputs = inputs, .context = here})
                                   : RunNode(stage, inputs, call, here);
    for (size_t i = 0; i < outputs.size(); ++i) slots[stage.outputs[i]] = std::move(outputs[i]);
  }

  NDArrays outputs;
  std::vector<bool> is_taken(slots.size());
  for (const size_t slot : results_) {
    const NDArray& result = slots[slot];
    const bool is_shared = slot < call.inputs.size() || is_taken[slot];
    is_taken[slot] = true;
    outputs.push_back(is_shared ? CopyOf(result, result.context()) : result);
  }
  for (size_t i = 0; i < call.out.size(); ++i) {
    if (call.out[i]) outputs[i] = CopyInto(outputs[i], call.out[i].Detached());
  }
  RecordUnused(call.inputs, outputs);
  return outputs;
}

NDArrays StagedGraph::RunNode(const Stage& stage, std::span<const NDArray> inputs,
                              const GraphCall& call, Context context) const {
  NDArrays out;
  if (stage.open_shape >= 0) {
    const Shape shape = (*OpenShapes(call.inputs))[stage.open_shape];
    Require(shape.known(), "the shape of ", stage.node->name, " is only known as ", shape);
    Specs specs(stage.op->num_outputs(), {shape});
    InferOutputs(*stage.op, {}, specs);
    out.emplace_back(specs[0], context);
  }
  NDArrays outputs = Blame(Text("Error in operator ", stage.node->name), [&] {
    return Invoke(stage.op, inputs, {.out = out, .context = context});
  });
  if (call.monitor != nullptr) Show(*stage.node, inputs, outputs, *call.monitor);
  return outputs;
}

std::shared_ptr<const std::vector<Shape>> StagedGraph::OpenShapes(
    std::span<const NDArray> inputs) const {
  CacheKey key;
  std::vector<Shape> shapes;
  for (const NDArray& input : inputs) key << shapes.emplace_back(input.shape());
  return open_shapes_.GetOrMake(key, GetSetting(Setting::kPlanCacheSize), [&] {
    return std::make_shared<const std::vector<Shape>>(InferShapes(probes_, shapes).outputs);
  });
}

}  // namespace mxnet
