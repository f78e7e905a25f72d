// Building and inspecting symbolic graphs.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "executor/graph/graph.h"

namespace mxnet {

using AttrMap = std::map<std::string, std::string>;

// Attributes that users spell without the underscores that they are stored with, such as lr_mult.
std::span<const std::string_view> HiddenKeys();

// The operator of a node with these attributes. An operator that has parameters refuses unknown
// keys, except those of the form __key__. One that has none lets any key label its node.
OpAttrsPtr ParseNodeOp(const Op& op, const AttrMap& attrs, Subgraphs subgraphs = {});

// The variable that stands for an input which `node` was not given: NODE_INPUT, with the node's
// attributes, so that lr_mult and the like reach a layer's weights.
Entry AutomaticVariable(const Node& node, int input);

// Gives the variables that feed `node` the __init__ that its operator suggests, if they have none.
void SetDefaultInitializers(const Node& node);

// Throws unless the inputs are as many as the operator takes, and those it mutates are variables.
void CheckInputs(const Node& node);

// A list of outputs, and through them the graph that computes them. Copies share their nodes. The
// wiring of a node never changes, so a graph has no cycles; only names and attributes can be set.
class Symbol {
 public:
  using Named = std::map<std::string, Symbol>;

  struct Call {
    std::string name;
    AttrMap params;
    AttrMap user_attrs;
    std::vector<Symbol> inputs;  // The first few inputs.
    Named named_inputs;          // Any of the others. The rest become automatic variables.
    std::vector<Symbol> subgraphs;
  };

  explicit Symbol(std::vector<Entry> outputs) : outputs_(std::move(outputs)) {}

  static Symbol Variable(std::string name, const AttrMap& attrs = {});
  static Symbol Apply(const Op& op, const Call& call);
  static Symbol Group(std::span<const Symbol> symbols);

  const std::vector<Entry>& outputs() const { return outputs_; }
  // The node that every output comes from, or null for a group.
  const Node* node() const;

  Symbol Output(int64_t index) const;
  // Every variable and visible output in the graph.
  Symbol Internals() const;
  // The inputs of the outputs' nodes.
  Symbol Children() const;
  // A copy that shares no node with this one, except that each variable named in `replacements`
  // gives way to that symbol, which is shared.
  Symbol Compose(const Named& replacements = {}) const;

  // All the variables, in the order in which a graph takes them.
  std::vector<std::string> ListInputs() const;
  // The variables that no operator mutates, and those that one does.
  std::vector<std::string> ListArguments() const;
  std::vector<std::string> ListAuxiliaryStates() const;
  // For each of ListInputs, whether it is an auxiliary state.
  std::vector<bool> AuxiliaryMask() const;
  std::vector<std::string> ListOutputs() const;

  // Hidden keys are found, and listed, under both spellings. As in MXNet, GetAttr finds nothing in
  // a group, while ListAttrs lists the attributes of its first node.
  std::optional<std::string> GetAttr(const std::string& key) const;
  AttrMap ListAttrs() const;
  // By node name, for each node in the graph that has any.
  std::map<std::string, AttrMap> ListAllAttrs() const;
  // Changes the node for every symbol that shares it. The key "name" renames it.
  void SetAttrs(const AttrMap& attrs);

  std::string DebugText() const;

 private:
  std::vector<std::string> ListVariables(bool auxiliary) const;

  std::vector<Entry> outputs_;
};

}  // namespace mxnet
