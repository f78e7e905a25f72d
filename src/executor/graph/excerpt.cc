#include "executor/graph/excerpt.h"

#include <map>
#include <unordered_map>

namespace mxnet {

Excerpt MakeExcerpt(std::span<const Entry> heads, FunctionRef<bool(const Node&)> is_inside) {
  Excerpt excerpt;
  std::unordered_map<const Node*, NodePtr> copies;
  std::map<OutputId, NodePtr> variables;
  // The same walk as TopologicalOrder's, so that variables are made in the order of the inputs.
  std::vector<std::pair<const Node*, Node*>> path;
  const auto translate = [&](const Entry& entry) -> Entry {
    const Node& original = *entry.node;
    const bool is_copied = !original.is_variable() && is_inside(original);
    NodePtr& node = is_copied ? copies[&original] : variables[IdOf(entry)];
    if (node == nullptr) {
      node = std::make_shared<Node>();
      node->name = is_copied ? original.name : OutputName(original, entry.index);
      if (is_copied || original.is_variable()) node->attrs = original.attrs;
      if (is_copied) {
        node->op = original.op;
        path.emplace_back(&original, node.get());
      } else {
        excerpt.sources.push_back(entry);
      }
    }
    return {node, is_copied ? entry.index : 0};
  };
  for (const Entry& head : heads) {
    excerpt.heads.push_back(translate(head));
    while (!path.empty()) {
      const auto [original, copy] = path.back();
      if (copy->inputs.size() == original->inputs.size()) {
        path.pop_back();
      } else {
        copy->inputs.push_back(translate(original->inputs[copy->inputs.size()]));
      }
    }
  }
  return excerpt;
}

}  // namespace mxnet
