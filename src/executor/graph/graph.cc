#include "executor/graph/graph.h"

#include <unordered_set>
#include <utility>

namespace mxnet {

Node::~Node() {
  std::vector<Entry> orphans = std::move(inputs);
  while (!orphans.empty()) {
    const NodePtr node = std::move(orphans.back().node);
    orphans.pop_back();
    if (node.use_count() != 1) continue;
    for (Entry& input : node->inputs) orphans.push_back(std::move(input));
    node->inputs.clear();
  }
}

std::string OutputName(const Node& node, int index) {
  if (node.is_variable()) return node.name;
  return Text(node.name, node.name.empty() ? "" : "_", node.op->output_name(index));
}

std::vector<const Node*> TopologicalOrder(std::span<const Entry> heads) {
  std::vector<const Node*> order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<const Node*, size_t>> path;  // Each node, with its next input to visit.
  const auto visit = [&](const Entry& entry) {
    if (seen.insert(entry.node.get()).second) path.emplace_back(entry.node.get(), 0);
  };
  for (const Entry& head : heads) {
    visit(head);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next < node->inputs.size()) {
        visit(node->inputs[next++]);
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace mxnet
