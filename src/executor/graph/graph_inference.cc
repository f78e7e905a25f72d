#include "executor/graph/graph_inference.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "base/limits.h"
#include "base/shape_mode.h"
#include "operator/cast_policy.h"
#include "operator/inference.h"

namespace mxnet {
namespace {

// Numbers the nodes of a graph, and gives each of their outputs a slot.
class Wiring {
 public:
  explicit Wiring(std::span<const Node* const> order) : order_(order) {
    first_slots_.reserve(order.size());
    for (size_t position = 0; position < order.size(); ++position) {
      const Node* node = order[position];
      first_slots_.emplace(node, neighbours_.size());
      if (node->is_variable()) variables_.push_back(node);
      SmallVector<size_t, 6>& slots = operands_.emplace_back();
      for (const Entry& input : node->inputs) slots.push_back(Slot(*input.node, input.index));
      for (int i = 0; i < node->num_outputs(); ++i) {
        slots.push_back(neighbours_.size());
        neighbours_.emplace_back();
      }
      for (const size_t slot : slots) neighbours_[slot].push_back(position);
    }
  }

  std::span<const Node* const> order() const { return order_; }
  std::span<const Node* const> variables() const { return variables_; }
  size_t num_slots() const { return neighbours_.size(); }
  size_t Slot(const Node& node, int output = 0) const { return first_slots_.at(&node) + output; }
  // The slots of a node's inputs, and then of its outputs.
  std::span<const size_t> operands(size_t position) const { return operands_[position]; }
  // The positions of the nodes that write or read a slot.
  std::span<const size_t> neighbours(size_t slot) const { return neighbours_[slot]; }

 private:
  std::span<const Node* const> order_;
  std::vector<const Node*> variables_;
  std::unordered_map<const Node*, size_t> first_slots_;
  std::vector<SmallVector<size_t, 6>> operands_;
  std::vector<SmallVector<size_t, 4>> neighbours_;
};

template <class Body>
void BlameNode(const Node& node, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    Fail("Error in operator ", node.name, ": ", error.what());
  }
}

void RunRule(ShapeInference& shapes) { shapes.attrs.op().infer_shape(shapes); }
void RunRule(TypeInference& types) { types.attrs.op().infer_type(types); }

// A rank can double at each node, so it is checked at each.
void Check(const Shape& shape) { CheckRank(shape.rank()); }
void Check(DType /*dtype*/) {}

// Runs the operators' rules until none has anything to add. A node runs again only when one of its
// operands has changed, and the earliest runs first, so a conflict is reported where it arises.
template <class Value>
class Solver {
 public:
  Solver(const Wiring& wiring, std::span<const Value> inputs, const Value& unknown)
      : wiring_(wiring), values_(wiring.num_slots(), unknown), states_(wiring.order().size()) {
    const auto variables = wiring.variables();
    Require(inputs.size() == variables.size(), "got ", inputs.size(), " inputs; the graph has ",
            variables.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      Check(inputs[i]);
      values_[wiring.Slot(*variables[i])] = inputs[i];
    }
    for (size_t position = 0; position < states_.size(); ++position) Enqueue(position);
    Settle();
  }

  const Value& operator[](size_t slot) const { return values_[slot]; }

  void Assume(size_t slot, const Value& value) {
    values_[slot] = value;
    for (const size_t position : wiring_.neighbours(slot)) Enqueue(position);
    Settle();
  }

  Inferred<Value> Summary(std::span<const Entry> heads) const {
    Inferred<Value> inferred;
    for (const Node* variable : wiring_.variables()) {
      inferred.inputs.push_back(values_[wiring_.Slot(*variable)]);
    }
    for (const Entry& head : heads) {
      inferred.outputs.push_back(values_[wiring_.Slot(*head.node, head.index)]);
    }
    return inferred;
  }

 private:
  enum class State : uint8_t { kNew, kQueued, kVisited };
  using Turn = std::pair<bool, size_t>;  // Whether a node waits for the others, and its position.

  static constexpr size_t kWide = 32;

  void Enqueue(size_t position) {
    State& state = states_[position];
    if (state == State::kQueued || wiring_.order()[position]->is_variable()) return;
    // A wide node would take quadratic time if it ran again for each operand that changes.
    const bool waits = state == State::kVisited && wiring_.operands(position).size() > kWide;
    state = State::kQueued;
    queue_.emplace(waits, position);
  }

  void Settle() {
    while (!queue_.empty()) {
      const size_t position = queue_.top().second;
      queue_.pop();
      states_[position] = State::kVisited;
      const Node& node = *wiring_.order()[position];
      BlameNode(node, [&] { Blame(node.op->op().name, [&] { Visit(node, position); }); });
    }
  }

  void Visit(const Node& node, size_t position) {
    const std::span<const size_t> slots = wiring_.operands(position);
    const size_t num_inputs = node.inputs.size();
    operands_.clear();
    for (const size_t slot : slots) operands_.push_back(values_[slot]);
    const std::span<Value> operands = operands_;
    Inference<Value> inference(*node.op, operands.first(num_inputs), operands.subspan(num_inputs));
    RunRule(inference);
    for (size_t i = 0; i < slots.size(); ++i) {
      Value& known = values_[slots[i]];
      // One slot may feed several inputs, and what is learnt through each must agree.
      if (i < num_inputs) inference.SetInput(static_cast<int>(i), known);
      if (known == operands[i]) continue;
      Check(operands[i]);
      known = operands[i];
      for (const size_t neighbour : wiring_.neighbours(slots[i])) Enqueue(neighbour);
    }
  }

  const Wiring& wiring_;
  std::vector<Value> values_;
  std::vector<State> states_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue_;
  std::vector<Value> operands_;
};

// An output that neither known inputs nor its users give a dtype is float32, as in a direct call.
Solver<DType> WithDefaultOutputs(const Wiring& wiring, Solver<DType> types) {
  const auto unknown = [&](size_t slot) { return types[slot] == DType::kUnknown; };
  for (size_t position = 0; position < wiring.order().size(); ++position) {
    const Node& node = *wiring.order()[position];
    const std::span<const size_t> slots = wiring.operands(position);
    if (node.is_variable() || std::ranges::any_of(slots.first(node.inputs.size()), unknown))
      continue;
    for (const size_t slot : slots.subspan(node.inputs.size())) {
      if (unknown(slot)) types.Assume(slot, DType::kFloat32);
    }
  }
  return types;
}

Solver<DType> SolveTypes(const Wiring& wiring, std::span<const DType> inputs) {
  return WithDefaultOutputs(wiring, {wiring, inputs, DType::kUnknown});
}

void AddHint(const Node& variable, Shape& shape) {
  const auto hint = variable.attrs.find("__shape__");
  if (hint == variable.attrs.end() || shape.known()) return;
  Dims dims;
  Require(ParseValue(hint->second, dims), "its __shape__ is '", hint->second,
          "'; expected a tuple of integers");
  CheckRank(std::ssize(dims));
  // If they disagree, the caller's shape stands.
  shape.Merge(variable.attrs.contains(kNumpyShapeKey) ? Shape(dims) : Shape::FromLegacy(dims));
}

void AddHint(const Node& variable, DType& dtype) {
  const auto hint = variable.attrs.find("__dtype__");
  if (hint == variable.attrs.end() || dtype != DType::kUnknown) return;
  int64_t code = 0;
  Require(ParseValue(hint->second, code) && (code == -1 || DTypeFromCode(code)),
          "its __dtype__ is '", hint->second, "'; expected the code of a dtype");
  dtype = DTypeFromCode(code).value_or(DType::kUnknown);
}

template <class Value>
std::vector<Value> WithHints(const Wiring& wiring, std::span<const Value> inputs) {
  std::vector<Value> values(inputs.begin(), inputs.end());
  for (size_t i = 0; i < std::min(values.size(), wiring.variables().size()); ++i) {
    const Node& variable = *wiring.variables()[i];
    Blame(Text("variable ", variable.name), [&] { AddHint(variable, values[i]); });
  }
  return values;
}

}  // namespace

GraphSpecs InferGraphSpecs(std::span<const Node* const> order, std::span<const ArraySpec> inputs,
                           const CastPolicy* casts) {
  const Wiring wiring(order);
  std::vector<Shape> input_shapes;
  std::vector<DType> input_types;
  for (const ArraySpec& input : inputs) {
    input_shapes.push_back(input.shape);
    input_types.push_back(input.dtype);
  }
  const Solver<Shape> shapes(wiring, input_shapes, Shape());
  // Through conversions dtypes only go forwards, as they do from one direct call to the next.
  const auto types =
      casts == nullptr ? std::optional(SolveTypes(wiring, input_types)) : std::nullopt;

  GraphSpecs specs;
  specs.reserve(order.size());
  auto next_input = inputs.begin();
  for (const Node* node : order) {
    std::vector<ArraySpec>& outputs = specs[node];
    if (node->is_variable()) {
      outputs.push_back(*next_input++);
      continue;
    }
    for (int i = 0; i < node->num_outputs(); ++i) {
      const size_t slot = wiring.Slot(*node, i);
      outputs.push_back({shapes[slot], types ? (*types)[slot] : DType::kUnknown});
    }
    // Adds the storage types, and makes the checks that a direct call would.
    Specs operands;
    for (const Entry& input : node->inputs) {
      operands.push_back(specs.at(input.node.get())[input.index]);
    }
    if (casts != nullptr) casts->Convert(*node->op, operands);
    BlameNode(*node, [&] { InferOutputs(*node->op, operands, outputs); });
  }
  return specs;
}

Inferred<Shape> InferShapes(std::span<const Entry> heads, std::span<const Shape> inputs) {
  const std::vector<const Node*> order = TopologicalOrder(heads);
  const Wiring wiring(order);
  return Solver<Shape>(wiring, WithHints(wiring, inputs), Shape()).Summary(heads);
}

Inferred<DType> InferTypes(std::span<const Entry> heads, std::span<const DType> inputs) {
  const std::vector<const Node*> order = TopologicalOrder(heads);
  const Wiring wiring(order);
  return SolveTypes(wiring, WithHints(wiring, inputs)).Summary(heads);
}

Inferred<DType> CompleteTypes(std::span<const Entry> heads, std::span<const DType> inputs) {
  const std::vector<const Node*> order = TopologicalOrder(heads);
  const Wiring wiring(order);
  Inferred<DType> implied = SolveTypes(wiring, WithHints(wiring, inputs)).Summary(heads);
  if (std::ranges::count(implied.inputs, DType::kUnknown) == 0) return implied;
  Solver<DType> types(wiring, implied.inputs, DType::kUnknown);
  for (const Node* variable : wiring.variables()) {
    // One at a time, because a cast may lead from it to other dtypes further on.
    const size_t slot = wiring.Slot(*variable);
    if (types[slot] == DType::kUnknown) types.Assume(slot, DType::kFloat32);
  }
  return WithDefaultOutputs(wiring, std::move(types)).Summary(heads);
}

}  // namespace mxnet
