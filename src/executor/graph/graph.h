// A symbolic graph as the user wrote it: what Symbol wraps and what its JSON holds.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "operator/op.h"

namespace mxnet {

struct Node;
using NodePtr = std::shared_ptr<Node>;

// One output of a node.
struct Entry {
  NodePtr node;
  int index = 0;
};

struct Node {
  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();  // Without recursion, because a chain of nodes may be longer than the stack allows.

  std::string name;
  OpAttrsPtr op;  // Null for a variable.
  // The operator's parameters and the user's attributes, as they were spelled.
  std::map<std::string, std::string> attrs;
  std::vector<Entry> inputs;

  bool is_variable() const { return op == nullptr; }
  int num_outputs() const { return is_variable() ? 1 : op->num_outputs(); }
};

// An output, as a key.
using OutputId = std::pair<const Node*, int>;
inline OutputId IdOf(const Entry& entry) { return {entry.node.get(), entry.index}; }

// Such as "conv0_output", or a variable's own name.
std::string OutputName(const Node& node, int index);

// The nodes that `heads` depend on, depth first, with each node after its inputs. The variables
// come in the order of the graph's inputs.
std::vector<const Node*> TopologicalOrder(std::span<const Entry> heads);

}  // namespace mxnet
