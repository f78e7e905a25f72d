#include "executor/graph/json_limits.h"

#include <algorithm>

#include "base/limits.h"

namespace mxnet {

void CheckJsonNesting(std::string_view text) {
  int64_t depth = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      if (letter == '\\') ++i;
    } else if (letter == '[' || letter == '{') {
      Require(++depth <= kMaxJsonNesting, "the JSON is nested too deeply; the limit is ",
              kMaxJsonNesting);
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
}

void Claims::AddNode(const Node& node) {
  unread_outputs_ += node.num_outputs();
  Require(unread_outputs_ <= kMaxUnreadOutputs,
          "the nodes have too many outputs that nothing reads; the limit is ", kMaxUnreadOutputs);
  const auto found = node.attrs.find("num_layers");
  int64_t layers = 0;
  // Only an operator that has the parameter has checked it; to others it is a label.
  if (node.is_variable() || found == node.attrs.end() || !ParseValue(found->second, layers) ||
      std::ranges::count(node.op->op().fields, "num_layers", &Field::name) == 0) {
    return;
  }
  stacked_layers_ += layers - 1;
  Require(stacked_layers_ <= kMaxStackedLayers,
          "the recurrent nodes have too many layers beyond their first; the limit is ",
          kMaxStackedLayers);
}

}  // namespace mxnet
