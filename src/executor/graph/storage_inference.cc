#include "executor/graph/storage_inference.h"

#include <algorithm>
#include <unordered_map>

#include "executor/graph/graph_inference.h"
#include "executor/passes/gradient.h"
#include "executor/staged_graph.h"
#include "imperative/driven/custom.h"
#include "operator/inference.h"

namespace mxnet {
namespace {

using Order = std::vector<const Node*>;

bool IsKnown(const ArraySpec& spec) { return spec.shape.known() && spec.dtype != DType::kUnknown; }

Specs OperandsOf(const Node& node, const GraphSpecs& specs) {
  Specs operands;
  for (const Entry& input : node.inputs) {
    operands.push_back(specs.at(input.node.get())[input.index]);
  }
  return operands;
}

// Whether a plan could hold the node, so that its operator's rules tell all about it.
bool IsPlannable(const Node& node, const GraphSpecs& specs) {
  return !IsDriven(&node) && std::ranges::all_of(OperandsOf(node, specs), IsKnown);
}

// The shapes and dtypes of the values that are read, as far as they are known before a run.
GraphSpecs PartialSpecs(std::span<const Entry> heads, const Order& order,
                        std::span<const ArraySpec> inputs) {
  GraphSpecs specs;
  std::vector<Entry> probes(heads.begin(), heads.end());
  for (const Node* node : order) {
    specs[node].resize(node->num_outputs());
    probes.insert(probes.end(), node->inputs.begin(), node->inputs.end());
  }
  std::vector<Shape> shapes;
  std::vector<DType> dtypes;
  for (const ArraySpec& input : inputs) {
    shapes.push_back(input.shape);
    dtypes.push_back(input.dtype);
  }
  shapes = InferShapes(probes, shapes).outputs;
  dtypes = InferTypes(probes, dtypes).outputs;
  for (size_t i = 0; i < probes.size(); ++i) {
    specs[probes[i].node.get()][probes[i].index] = {shapes[i], dtypes[i]};
  }
  return specs;
}

// As InferGraphSpecs, but allows driven operators, and the unknown shapes that they leave.
GraphSpecs InferSpecs(std::span<const Entry> heads, const Order& order,
                      std::span<const ArraySpec> inputs) {
  if (std::ranges::none_of(order, IsDriven)) return InferGraphSpecs(order, inputs);
  GraphSpecs specs = PartialSpecs(heads, order, inputs);
  auto next_input = inputs.begin();
  for (const Node* node : order) {
    std::vector<ArraySpec>& outputs = specs[node];
    if (node->is_variable()) {
      outputs[0] = *next_input++;
    } else if (const CustomOperator* custom = FindCustomOperator(*node->op)) {
      const StorageTypes stypes = custom->InferStorage(StorageOf(OperandsOf(*node, specs))).second;
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i].stype = stypes[i];
    } else if (IsPlannable(*node, specs)) {
      Blame(node->name, [&] { InferOutputs(*node->op, OperandsOf(*node, specs), outputs); });
    }
  }
  return specs;
}

// Writes the graph and its gradient into a program that is never run. A node that no plan could
// hold leaves a gap: its inputs count as further heads, and its outputs as further sources.
class GradientSketch {
 public:
  GradientSketch(const Order& order, const GraphSpecs& specs) : specs_(specs) {
    for (const Node* node : order) {
      if (node->is_variable()) {
        values_[node] = {program_.AddValue(specs.at(node)[0])};
        variables_.push_back(values_[node][0].id);
      } else if (IsPlannable(*node, specs)) {
        Values operands;
        for (const Entry& input : node->inputs) operands.push_back(ValueOf(input));
        values_[node] = program_.Apply(node->op, operands, specs.at(node));
      } else {
        AddGap(*node);
      }
    }
  }

  std::vector<StorageType> Differentiate(std::span<const Entry> heads,
                                         const std::vector<bool>& needs_grad) {
    for (const Entry& head : heads) AddHead(ValueOf(head), ValueOf(head).spec().stype);
    const size_t first = sources_.size();
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (needs_grad[i]) sources_.push_back(variables_[i]);
    }
    const ValueIds grads =
        AddGradients(program_, CallsOnTape(program_, sources_), sources_, heads_, head_grads_);
    std::vector<StorageType> stypes(variables_.size(), StorageType::kDense);
    for (size_t i = 0, next = first; i < stypes.size(); ++i) {
      if (needs_grad[i]) stypes[i] = program_.SpecOf(grads[next++]).stype;
    }
    return stypes;
  }

 private:
  Value ValueOf(const Entry& entry) const { return values_.at(entry.node.get())[entry.index]; }

  void AddHead(Value head, StorageType stype) {
    if (!IsKnown(head.spec())) return;
    heads_.push_back(head.id);
    head_grads_.push_back(program_.AddValue(head.spec().As(stype)).id);
  }

  void AddGap(const Node& node) {
    StorageTypes grads(node.inputs.size(), StorageType::kDense);
    if (const CustomOperator* custom = FindCustomOperator(*node.op)) {
      grads = custom->InferGradientStorage(StorageOf(OperandsOf(node, specs_)));
    }
    for (size_t i = 0; i < grads.size(); ++i) AddHead(ValueOf(node.inputs[i]), grads[i]);
    for (const ArraySpec& spec : specs_.at(&node)) {
      const Value output = program_.AddValue(spec);
      values_[&node].push_back(output);
      if (IsKnown(spec)) sources_.push_back(output.id);
    }
  }

  const GraphSpecs& specs_;
  Program program_{true};
  std::unordered_map<const Node*, Values> values_;
  ValueIds variables_;
  ValueIds sources_;
  ValueIds heads_;
  ValueIds head_grads_;
};

Order CheckedOrder(std::span<const Entry> heads, std::span<const ArraySpec> inputs) {
  Order order = TopologicalOrder(heads);
  const auto count = std::ranges::count_if(order, &Node::is_variable);
  Require(std::ssize(inputs) == count, "the graph got ", inputs.size(), " inputs; expected ",
          count);
  return order;
}

bool MayMakeSparse(const Node* node) {
  return !node->is_variable() && (node->op->op().makes_sparse || node->op->op().drives_sparse);
}

}  // namespace

std::vector<StorageType> InferOutputStorage(std::span<const Entry> heads,
                                            std::span<const ArraySpec> inputs) {
  const Order order = CheckedOrder(heads, inputs);
  std::vector<StorageType> stypes(heads.size(), StorageType::kDense);
  if (std::ranges::any_of(inputs, &ArraySpec::is_sparse) ||
      std::ranges::any_of(order, MayMakeSparse)) {
    const GraphSpecs specs = InferSpecs(heads, order, inputs);
    for (size_t i = 0; i < heads.size(); ++i) {
      stypes[i] = specs.at(heads[i].node.get())[heads[i].index].stype;
    }
  }
  return stypes;
}

std::vector<StorageType> InferGradientStorage(std::span<const Entry> heads,
                                              std::span<const ArraySpec> inputs,
                                              const std::vector<bool>& needs_grad) {
  const Order order = CheckedOrder(heads, inputs);
  Require(needs_grad.size() == inputs.size(), "got ", needs_grad.size(), " flags for ",
          inputs.size(), " inputs");
  try {
    const GraphSpecs specs = InferSpecs(heads, order, inputs);
    return GradientSketch(order, specs).Differentiate(heads, needs_grad);
  } catch (const Error&) {
    // Nobody may ever ask for that gradient. Whoever does is told then.
    std::vector<StorageType> dense(inputs.size(), StorageType::kDense);
    return dense;
  }
}

}  // namespace mxnet
