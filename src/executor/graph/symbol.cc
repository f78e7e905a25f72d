#include "executor/graph/symbol.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "base/limits.h"
#include "executor/cached_graph.h"
#include "executor/graph/strangers.h"

namespace mxnet {
namespace {

std::string StoredKey(const std::string& key) {
  const auto hidden = HiddenKeys();
  return std::ranges::find(hidden, key) != hidden.end() ? Text("__", key, "__") : key;
}

void Store(const AttrMap& changes, AttrMap& attrs) {
  for (const auto& [key, value] : changes) attrs[StoredKey(key)] = value;
}

AttrMap WithBothSpellings(AttrMap attrs) {
  for (const std::string_view key : HiddenKeys()) {
    const auto stored = attrs.find(Text("__", key, "__"));
    if (stored != attrs.end()) attrs[std::string(key)] = stored->second;
  }
  return attrs;
}

Attrs WithoutGraphKeys(const AttrMap& attrs) {
  Attrs text;
  for (const auto& [key, value] : attrs) {
    if (!IsGraphKey(key)) text.emplace_back(key, value);
  }
  return text;
}

const Entry& OnlyOutput(const Symbol& symbol, std::string_view role) {
  Require(symbol.outputs().size() == 1, "the symbol given for ", role, " has ",
          symbol.outputs().size(), " outputs; expected one");
  return symbol.outputs()[0];
}

std::vector<std::string> InputNames(const OpAttrs& op) {
  std::vector<std::string> names;
  names.reserve(op.num_inputs());
  for (int i = 0; i < op.num_inputs(); ++i) names.push_back(op.input_name(i));
  return names;
}

std::vector<Entry> ConnectInputs(const Node& node, const Symbol::Call& call) {
  const std::vector<std::string> names = InputNames(*node.op);
  Require(call.inputs.size() <= names.size(), "got ", call.inputs.size(), " inputs; expected ",
          names.size(), " (", Join(names), ")");
  std::vector<Entry> inputs(names.size());
  for (size_t i = 0; i < call.inputs.size(); ++i) inputs[i] = OnlyOutput(call.inputs[i], names[i]);
  std::unordered_map<std::string_view, size_t> positions;
  for (size_t i = 0; i < names.size() && !call.named_inputs.empty(); ++i) {
    positions.emplace(names[i], i);
  }
  for (const auto& [name, symbol] : call.named_inputs) {
    const auto found = positions.find(name);
    if (found == positions.end()) {
      Fail("there is no input '", name, "'; with these parameters it takes ",
           names.empty() ? "none" : Join(names));
    }
    Entry& input = inputs[found->second];
    Require(input.node == nullptr, "the input '", name, "' is given twice");
    input = OnlyOutput(symbol, name);
  }
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].node == nullptr) inputs[i] = AutomaticVariable(node, i);
  }
  return inputs;
}

void AppendVisibleOutputs(const NodePtr& node, std::vector<Entry>& outputs) {
  const int count = node->is_variable() ? 1 : node->op->num_visible_outputs();
  for (int i = 0; i < count; ++i) outputs.push_back({node, i});
}

}  // namespace

std::span<const std::string_view> HiddenKeys() {
  static constexpr std::array<std::string_view, 5> kKeys = {"ctx_group", "lr_mult", "wd_mult",
                                                            "force_mirroring", "mirror_stage"};
  return kKeys;
}

OpAttrsPtr ParseNodeOp(const Op& op, const AttrMap& attrs, Subgraphs subgraphs) {
  return ParseOp(op,
                 op.fields.empty() && op.count_field.empty() ? Attrs() : WithoutGraphKeys(attrs),
                 std::move(subgraphs));
}

Entry AutomaticVariable(const Node& node, int input) {
  auto variable = std::make_shared<Node>();
  variable->name = Text(node.name, node.name.empty() ? "" : "_", node.op->input_name(input));
  variable->attrs = node.attrs;
  return {std::move(variable), 0};
}

void SetDefaultInitializers(const Node& node) {
  const std::vector<InputInfo>& declared = node.op->op().inputs;
  for (size_t i = 0; i < std::min(declared.size(), node.inputs.size()); ++i) {
    Node& input = *node.inputs[i].node;
    if (input.is_variable() && !declared[i].initializer.empty()) {
      input.attrs.emplace("__init__", declared[i].initializer);
    }
  }
}

void CheckInputs(const Node& node) {
  Require(std::ssize(node.inputs) == node.op->num_inputs(), "got ", node.inputs.size(),
          " inputs; expected ", node.op->num_inputs());
  for (const int i : node.op->mutated_inputs()) {
    const Node& input = *node.inputs[i].node;
    Require(input.is_variable(), "the input '", node.op->input_name(i),
            "' is updated in place, so it must be a variable; got the output of ", input.name);
  }
}

Symbol Symbol::Variable(std::string name, const AttrMap& attrs) {
  auto node = std::make_shared<Node>();
  node->name = std::move(name);
  Store(attrs, node->attrs);
  return Symbol({{std::move(node), 0}});
}

Symbol Symbol::Apply(const Op& op, const Call& call) {
  auto node = std::make_shared<Node>();
  node->name = call.name;
  Store(call.params, node->attrs);
  // Labels may come as user attributes, but a parameter that the operator lacks is a mistake.
  if (op.fields.empty()) ParseOp(op, WithoutGraphKeys(node->attrs));
  Store(call.user_attrs, node->attrs);
  if (!op.count_field.empty()) {
    node->attrs.emplace(op.count_field, Text(call.inputs.size() + call.named_inputs.size()));
  }
  Subgraphs subgraphs;
  for (const Symbol& subgraph : call.subgraphs) {
    subgraphs.push_back(std::make_shared<const CachedGraph>(subgraph.outputs()));
    CheckSubgraphNesting(subgraphs.back()->nesting() + 1);
  }
  node->op = ParseNodeOp(op, node->attrs, std::move(subgraphs));
  Blame(op.name, [&] {
    node->inputs = ConnectInputs(*node, call);
    CheckInputs(*node);
  });
  SetDefaultInitializers(*node);
  std::vector<Entry> outputs;
  AppendVisibleOutputs(node, outputs);
  return Symbol(std::move(outputs));
}

Symbol Symbol::Group(std::span<const Symbol> symbols) {
  std::vector<Entry> outputs;
  for (const Symbol& symbol : symbols) {
    outputs.insert(outputs.end(), symbol.outputs_.begin(), symbol.outputs_.end());
  }
  return Symbol(std::move(outputs));
}

const Node* Symbol::node() const {
  const auto differ = [](const Entry& left, const Entry& right) { return left.node != right.node; };
  if (outputs_.empty() || std::ranges::adjacent_find(outputs_, differ) != outputs_.end()) {
    return nullptr;
  }
  return outputs_[0].node.get();
}

Symbol Symbol::Output(int64_t index) const {
  Require(index >= 0 && index < std::ssize(outputs_), "there is no output ", index,
          "; the symbol has ", outputs_.size());
  return Symbol({outputs_[index]});
}

Symbol Symbol::Internals() const {
  const std::vector<const Node*> order = TopologicalOrder(outputs_);
  std::unordered_map<const Node*, const NodePtr*> owners;
  for (const Entry& output : outputs_) owners.emplace(output.node.get(), &output.node);
  for (const Node* node : order) {
    for (const Entry& input : node->inputs) owners.emplace(input.node.get(), &input.node);
  }
  std::vector<Entry> outputs;
  for (const Node* node : order) AppendVisibleOutputs(*owners.at(node), outputs);
  return Symbol(std::move(outputs));
}

Symbol Symbol::Children() const {
  std::vector<Entry> children;
  std::unordered_set<const Node*> seen;
  for (const Entry& output : outputs_) {
    if (!seen.insert(output.node.get()).second) continue;
    children.insert(children.end(), output.node->inputs.begin(), output.node->inputs.end());
  }
  return Symbol(std::move(children));
}

Symbol Symbol::Compose(const Named& replacements) const {
  const std::vector<std::string> names = ListInputs();
  if (const auto strangers = Strangers(replacements, names); !strangers.empty()) {
    Fail("there is no variable '", strangers[0], "' to replace; the symbol has ", Join(names));
  }
  std::unordered_map<const Node*, Entry> copies;
  const auto translate = [&](const Entry& entry) {
    const Entry& copy = copies.at(entry.node.get());
    return entry.node->is_variable() ? copy : Entry{copy.node, entry.index};
  };
  for (const Node* node : TopologicalOrder(outputs_)) {
    if (node->is_variable() && replacements.contains(node->name)) {
      copies[node] = OnlyOutput(replacements.at(node->name), node->name);
      continue;
    }
    auto copy = std::make_shared<Node>();
    copy->name = node->name;
    copy->op = node->op;
    copy->attrs = node->attrs;
    for (const Entry& input : node->inputs) copy->inputs.push_back(translate(input));
    if (!copy->is_variable()) Blame(copy->name, [&] { CheckInputs(*copy); });
    copies[node] = {std::move(copy), 0};
  }
  std::vector<Entry> outputs;
  outputs.reserve(outputs_.size());
  for (const Entry& output : outputs_) outputs.push_back(translate(output));
  return Symbol(std::move(outputs));
}

std::vector<std::string> Symbol::ListInputs() const {
  std::vector<std::string> names;
  for (const Node* node : TopologicalOrder(outputs_)) {
    if (node->is_variable()) names.push_back(node->name);
  }
  return names;
}

std::vector<bool> Symbol::AuxiliaryMask() const {
  const std::vector<const Node*> order = TopologicalOrder(outputs_);
  std::unordered_set<const Node*> mutated;
  for (const Node* node : order) {
    if (node->is_variable()) continue;
    for (const int i : node->op->mutated_inputs()) mutated.insert(node->inputs[i].node.get());
  }
  std::vector<bool> mask;
  for (const Node* node : order) {
    if (node->is_variable()) mask.push_back(mutated.contains(node));
  }
  return mask;
}

std::vector<std::string> Symbol::ListVariables(bool auxiliary) const {
  std::vector<std::string> inputs = ListInputs();
  const std::vector<bool> mask = AuxiliaryMask();
  std::vector<std::string> names;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (mask[i] == auxiliary) names.push_back(std::move(inputs[i]));
  }
  return names;
}

std::vector<std::string> Symbol::ListArguments() const { return ListVariables(false); }

std::vector<std::string> Symbol::ListAuxiliaryStates() const { return ListVariables(true); }

std::vector<std::string> Symbol::ListOutputs() const {
  std::vector<std::string> names;
  names.reserve(outputs_.size());
  for (const auto& [node, index] : outputs_) names.push_back(OutputName(*node, index));
  return names;
}

std::optional<std::string> Symbol::GetAttr(const std::string& key) const {
  const Node* only = node();
  if (only == nullptr) return std::nullopt;
  if (key == "name") return only->name;
  if (key == "op_name") return std::string(only->is_variable() ? "null" : only->op->op().name);
  const auto found = only->attrs.find(StoredKey(key));
  return found != only->attrs.end() ? std::optional(found->second) : std::nullopt;
}

AttrMap Symbol::ListAttrs() const {
  return outputs_.empty() ? AttrMap() : WithBothSpellings(outputs_[0].node->attrs);
}

std::map<std::string, AttrMap> Symbol::ListAllAttrs() const {
  std::map<std::string, AttrMap> all;
  for (const Node* node : TopologicalOrder(outputs_)) {
    for (auto& [key, value] : WithBothSpellings(node->attrs)) all[node->name][key] = value;
  }
  return all;
}

void Symbol::SetAttrs(const AttrMap& attrs) {
  Require(node() != nullptr, "cannot set attributes on a group of symbols");
  Node& target = *outputs_[0].node;
  AttrMap merged = target.attrs;
  Store(attrs, merged);
  const auto name = merged.extract("name");
  if (!target.is_variable()) {
    OpAttrsPtr parsed = ParseNodeOp(target.op->op(), merged, target.op->subgraphs());
    Require(parsed->num_inputs() == target.op->num_inputs() &&
                parsed->num_outputs() == target.op->num_outputs() &&
                parsed->mutated_inputs() == target.op->mutated_inputs(),
            "these attributes would change the inputs or outputs that ", target.name, " has");
    target.op = std::move(parsed);
  }
  if (name) target.name = name.mapped();
  target.attrs = std::move(merged);
}

std::string Symbol::DebugText() const {
  std::string text = "Symbol Outputs:\n";
  const auto list = [&](std::string_view label, const std::vector<Entry>& entries) {
    for (size_t i = 0; i < entries.size(); ++i) {
      text += Text("\t", label, "[", i, "]=", entries[i].node->name, "(", entries[i].index, ")\n");
    }
  };
  list("output", outputs_);
  for (const Node* node : TopologicalOrder(outputs_)) {
    if (node->is_variable()) {
      text += Text("Variable:", node->name, "\n");
      continue;
    }
    text += Text("--------------------\nOp:", node->op->op().name, ", Name=", node->name,
                 "\nInputs:\n");
    list("arg", node->inputs);
    if (!node->attrs.empty()) text += "Attrs:\n";
    for (const auto& [key, value] : node->attrs) text += Text("\t", key, "=", value, "\n");
  }
  return text;
}

}  // namespace mxnet
