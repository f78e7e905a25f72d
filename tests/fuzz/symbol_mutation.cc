#include <array>
#include <nlohmann/json.hpp>

#include "mutation.h"
#include "operator/registry.h"

namespace mxnet::fuzz {
namespace {

using Json = nlohmann::json;

Json LinkTo(size_t node, size_t output = 0) { return {node, output, 0}; }

Json NewNode(std::string_view op, const Json& nodes) {
  return {{"op", op}, {"name", Text("n", nodes.size())}, {"inputs", Json::array()}};
}

// The rest of a tuple stays sound, so the new number gets past the checks of that.
std::string WithOneNumberChanged(std::string text, Random& random) {
  constexpr std::string_view kDigits = "-0123456789";
  const size_t digit = text.find_first_of(kDigits, Below(text.size() + 1, random));
  if (digit == std::string::npos) return text;
  const size_t first = text.find_last_not_of(kDigits, digit) + 1;
  return text.replace(first, text.find_first_not_of(kDigits, digit) - first, AnyInteger(random));
}

void ChangeAttribute(Json& node, Random& random) {
  Json& attrs = node["attrs"];
  const Op* const op = FindOp(node.at("op").get<std::string>());
  if (!attrs.empty() && Below(8, random) == 0) {
    attrs.erase(std::next(attrs.begin(), static_cast<int64_t>(Below(attrs.size(), random))));
  } else if (!attrs.empty() && Below(2, random) == 0) {
    Json& value = attrs.contains("__shape__") ? attrs["__shape__"] : AnyOf(attrs, random);
    value = WithOneNumberChanged(value.get<std::string>(), random);
  } else if (op != nullptr && !op->fields.empty()) {
    const Field& field = AnyOf(op->fields, random);
    attrs[std::string(field.name)] = AnyValue(field, random);
  } else if (Below(4, random) == 0) {
    attrs["__dtype__"] = Text(Below(13, random));
  } else {
    attrs["__shape__"] = AnyShape(random);
  }
}

// Its inputs are earlier nodes or new variables, so inference runs through it in both directions.
void AddHead(Json& graph, Random& random) {
  Json& nodes = graph.at("nodes");
  const Op& op = *AllOps()[Below(AllOps().size(), random)];
  Json node = NewNode(op.name, nodes);
  for (const Field& field : op.fields) {
    if (field.default_text != nullptr) continue;
    node["attrs"][std::string(field.name)] = AnyValue(field, random);
  }
  size_t count = op.inputs.size();
  if (!op.count_field.empty()) node["attrs"][std::string(op.count_field)] = Text(count = 2);
  if (op.default_attrs) count = op.default_attrs->num_inputs();
  for (const size_t earlier = nodes.size(); node["inputs"].size() < count;) {
    const bool is_new = Below(2, random) == 0;
    node["inputs"].push_back(LinkTo(is_new ? nodes.size() : Below(earlier, random)));
    if (is_new) nodes.push_back(NewNode("null", nodes));
  }
  graph.at("heads").push_back(LinkTo(nodes.size()));
  nodes.push_back(std::move(node));
}

void ChangeInputs(Json& inputs, size_t num_nodes, Random& random) {
  const Json link = LinkTo(Below(num_nodes, random), Below(4, random) / 3);
  if (inputs.empty() || Below(3, random) == 0) {
    inputs.push_back(link);
  } else if (Below(3, random) == 0) {
    inputs.erase(inputs.size() - 1);
  } else {
    AnyOf(inputs, random) = link;
  }
}

void ChangeVersion(Json& graph, Random& random) {
  static constexpr std::array kVersions = {800, 903, 904, 10500, 10901, 20000};
  graph["attrs"] = {{"mxnet_version", {"int", AnyOf(kVersions, random)}},
                    {"is_np_shape", {"int", Below(2, random)}}};
}

void ChangeType(Json& value, Random& random) {
  static const Json kOthers = Json::parse(R"([null, true, -1, 1.5, 4294967296, "", [], {}, [[]]])");
  if (value.is_structured() && !value.empty() && Below(6, random) != 0) {
    ChangeType(AnyOf(value, random), random);
  } else {
    value = AnyOf(kOthers, random);
  }
}

bool ChangeGraph(Json& graph, Random& random) {
  Json& nodes = graph.at("nodes");
  if (nodes.empty()) return false;
  Json& node = AnyOf(nodes, random);
  const size_t kind = Below(20, random);
  if (kind < 8 && node.contains("subgraphs") && !node["subgraphs"].empty()) {
    return ChangeGraph(AnyOf(node["subgraphs"], random), random);
  }
  if (kind < 14) {
    ChangeAttribute(node, random);
  } else if (kind < 16) {
    AddHead(graph, random);
  } else if (kind < 18) {
    ChangeInputs(node.at("op") == "null" ? graph.at("heads") : node.at("inputs"), nodes.size(),
                 random);
  } else if (kind < 19) {
    ChangeVersion(graph, random);
  } else {
    ChangeType(graph, random);
  }
  return true;
}

}  // namespace

bool MutateSymbol(std::string& json, Random& random) try {
  Json graph = Json::parse(json, nullptr, false);
  if (!graph.is_object() || !ChangeGraph(graph, random)) return false;
  json = graph.dump();
  return true;
} catch (const Json::exception&) {  // It is too damaged to have that part.
  return false;
}

}  // namespace mxnet::fuzz
