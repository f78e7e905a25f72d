// Which context group each node of a graph belongs to.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "executor/graph/graph.h"

namespace mxnet {

using Placement = std::unordered_map<const Node*, std::optional<std::string>>;

// A node whose __ctx_group__ is not among `groups` joins the group of its first input, if any.
inline Placement PlaceNodes(std::span<const Node* const> order,
                            const std::set<std::string>& groups) {
  Placement placement;
  for (const Node* node : order) {
    std::optional<std::string>& group = placement[node];
    if (!node->inputs.empty()) group = placement.at(node->inputs[0].node.get());
    const auto named = node->attrs.find("__ctx_group__");
    if (named != node->attrs.end() && groups.contains(named->second)) group = named->second;
  }
  return placement;
}

}  // namespace mxnet
