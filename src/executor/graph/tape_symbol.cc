#include "executor/graph/tape_symbol.h"

#include <unordered_map>

#include "imperative/joined_outputs.h"
#include "imperative/tape.h"
#include "operator/within.h"

namespace mxnet {
namespace {

const TapeEntry& SourceOf(const TapeEntry& entry) {
  const TapeEntry* source = &entry;
  while (source->node && IsPassThrough(*source->node)) {
    source = &source->node->inputs[source->index];
  }
  return *source;
}

}  // namespace

Symbol SymbolOfTape(const NDArray& array) {
  int num_variables = 0;
  int num_calls = 0;
  const auto variable = [&](std::string_view stem) {
    return Symbol::Variable(Text(stem, num_variables++)).outputs()[0];
  };
  const TapeEntry& head = SourceOf(array.tape());
  if (!head.node) return Symbol({variable("null")});

  std::unordered_map<const TapeNode*, NodePtr> made;
  // Each call, with its next input to visit.
  std::vector<std::pair<const TapeNode*, size_t>> path = {{head.node.get(), 0}};
  while (!path.empty()) {
    const TapeNode& call = *path.back().first;
    if (const size_t next = path.back().second++; next < call.inputs.size()) {
      const TapeNode* const input = SourceOf(call.inputs[next]).node.get();
      if (input != nullptr && !made.contains(input)) path.emplace_back(input, 0);
      continue;
    }
    path.pop_back();
    if (call.kind == TapeNode::Kind::kVariable) {
      made[&call] = variable("var").node;
      continue;
    }
    Require(call.kind != TapeNode::Kind::kReleased,
            "get_symbol: backward has freed the array's history; pass retain_graph=True to it");
    Require(call.op != nullptr, "get_symbol: the array's history has a hybridized block or a ",
            "function written in Python, which a symbol cannot hold");
    const auto node = made[&call] = std::make_shared<Node>();
    node->name = Text("node_", num_calls++);
    node->op = call.op;
    for (const Attr& attr : call.op->text()) node->attrs[attr.key] = attr.value;
    node->attrs.erase(std::string(kWithinKey));
    for (const TapeEntry& given : call.inputs) {
      const TapeEntry& input = SourceOf(given);
      node->inputs.push_back(input.node ? Entry{made[input.node.get()], input.index}
                                        : variable("null"));
    }
  }
  return Symbol({{made[head.node.get()], head.index}});
}

}  // namespace mxnet
