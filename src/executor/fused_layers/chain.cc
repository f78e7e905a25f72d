#include "executor/fused_layers/chain.h"

#include <algorithm>
#include <array>

#include "executor/cached_graph.h"

namespace mxnet::fused_layers {
namespace {

constexpr std::array<std::string_view, 4> kRoleNames = {"layer", "BatchNorm", "sum", "activation"};
constexpr std::array<std::string_view, 7> kActivations = {"Activation", "LeakyReLU", "clip",  "abs",
                                                          "exp",        "sqrt",      "square"};

[[noreturn]] void FailToFuse(std::string_view name, const OpAttrs& attrs, std::string_view layer) {
  Fail("its subgraph has ", name, " (", attrs.op().name, "), which cannot be fused with ", layer);
}

Role RoleOf(const Node& node, std::string_view layer) {
  const std::string_view op = node.op->op().name;
  if (op == layer) return Role::kLayer;
  if (op == "BatchNorm") return Role::kBatchNorm;
  if (op == "elemwise_add") return Role::kSum;
  if (std::ranges::find(kActivations, op) == kActivations.end() || node.inputs.size() != 1) {
    FailToFuse(node.name, *node.op, layer);
  }
  return Role::kActivation;
}

template <class Known>
void InferLinks(std::span<const Link> links, Inference<Known>& fused, const Known& unknown,
                void (*Op::*rule)(Inference<Known>&)) {
  for (const Link& link : links) {
    SmallVector<Known, 5> inputs;
    for (const int operand : link.operands) {
      inputs.push_back(operand == Link::kPrevious ? fused.output() : fused.input(operand));
    }
    SmallVector<Known, 3> outputs(link.attrs->num_outputs(), unknown);
    outputs[0] = fused.output();
    Inference<Known> inner(*link.attrs, inputs, outputs);
    Blame(link.name, [&] { (link.attrs->op().*rule)(inner); });
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (link.operands[i] != Link::kPrevious) fused.SetInput(link.operands[i], inputs[i]);
    }
    fused.SetOutput(0, outputs[0]);
  }
}

}  // namespace

Chain::Chain(const OpAttrs& fused, std::string_view layer) {
  const std::vector<Entry>& heads = fused.subgraphs()[0]->heads();
  Require(heads.size() == 1 && heads[0].index == 0 && !heads[0].node->is_variable(),
          "its subgraph must give only the first output of an operator");
  std::vector<const Node*> variables;
  const Node* previous = nullptr;
  for (const Node* node : TopologicalOrder(heads)) {
    if (node->is_variable()) continue;
    Link link = {RoleOf(*node, layer), node->name, node->op, {}};
    bool fits = links_.empty() ? link.role == Role::kLayer : link.role > links_.back().role;
    for (const Entry& input : node->inputs) {
      if (!input.node->is_variable()) {
        fits = fits && input.node.get() == previous && input.index == 0 &&
               (link.operands.empty() || link.role == Role::kSum);
        link.operands.push_back(Link::kPrevious);
        continue;
      }
      const auto found = std::ranges::find(variables, input.node.get());
      link.operands.push_back(static_cast<int>(found - variables.begin()));
      if (found == variables.end()) variables.push_back(input.node.get());
    }
    Require(fits, "in its subgraph, ", node->name, " (", node->op->op().name,
            ") is out of place; expected ", layer,
            ", and then at most a BatchNorm, a sum and an activation, each of the one before");
    links_.push_back(std::move(link));
    previous = node;
  }
  num_inputs_ = static_cast<int>(variables.size());
}

std::string Chain::InputName(int index) const {
  for (const Link& link : links_) {
    const auto found = std::ranges::find(link.operands, index);
    if (found == link.operands.end()) continue;
    if (link.role == Role::kSum) break;
    return link.attrs->input_name(static_cast<int>(found - link.operands.begin()));
  }
  return "sum";
}

const Link* Chain::Find(Role role) const {
  const auto found = std::ranges::find(links_, role, &Link::role);
  return found != links_.end() ? &*found : nullptr;
}

void Chain::RequireOnly(std::initializer_list<Role> roles) const {
  for (const Link& link : std::span(links_).subspan(1)) {
    if (std::ranges::find(roles, link.role) == roles.end()) {
      FailToFuse(link.name, *link.attrs, layer().attrs->op().name);
    }
  }
}

void Chain::RequireAgreement(Role role, std::string_view flag, bool is_set) const {
  Require(is_set == (Find(role) != nullptr), flag, " is ", is_set, ", but its subgraph has ",
          is_set ? "no " : "the ", kRoleNames[static_cast<size_t>(role)]);
}

void Chain::Infer(ShapeInference& shapes) const {
  InferLinks<Shape>(links_, shapes, Shape(), &Op::infer_shape);
}

void Chain::Infer(TypeInference& types) const {
  InferLinks<DType>(links_, types, DType::kUnknown, &Op::infer_type);
}

void Chain::Expand(CompositionCall& call) const {
  Value result;
  for (const Link& link : links_) {
    Values inputs;
    for (const int operand : link.operands) {
      inputs.push_back(operand == Link::kPrevious ? result : call.input(operand));
    }
    // A fused BatchNorm is part of the weights, so it never looks at the batch.
    const Attrs changes =
        link.role == Role::kBatchNorm ? Attrs{{"use_global_stats", true}} : Attrs();
    result = Call(link.attrs->op().name, inputs, With(link.attrs->text(), changes));
  }
  call.Set(0, result);
}

}  // namespace mxnet::fused_layers
