#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/file.h"
#include "base/limits.h"
#include "base/shape_mode.h"
#include "base/stack_room.h"
#include "executor/cached_graph.h"
#include "executor/graph/json_limits.h"
#include "executor/graph/symbol_json.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

using Json = nlohmann::json;

// The versions of MXNet whose files need each upgrade no more.
constexpr int64_t kUnversioned = 800;
constexpr int64_t kListsAuxiliaryStates = 900;
constexpr int64_t kWritesInitializers = 904;
constexpr int64_t kHasNegativeArgmaxAxis = 905;
constexpr int64_t kRenamesHiddenKeys = 10901;

// Before 0.9 a file left out auxiliary states. A node that lacks more inputs than this is damaged.
constexpr int64_t kMaxUnlistedInputs = 64;

Json ParseJson(std::string_view text) {
  Require(!Trim(text).empty(), "it is empty; expected a symbol's JSON");
  Require(!text.starts_with(std::string_view("\x12\x01\0\0", 4)),
          "it holds arrays, which nd.load reads; expected a symbol's JSON");
  Require(!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF"),
          "it is UTF-16 text; save it as UTF-8");
  CheckJsonNesting(text);
  const std::string escaped = WithControlsEscaped(text);
  try {
    return Json::parse(escaped);
  } catch (const Json::parse_error& error) {
    // The library's own message is left out, because it quotes bytes that may not be text.
    const std::string_view read = std::string_view(escaped).substr(0, error.byte - 1);
    const int64_t line = std::ranges::count(read, '\n') + 1;
    Require(error.byte <= escaped.size(), "it is cut short: the JSON ends early, in line ", line);
    Fail("it is not a symbol's JSON in UTF-8: the text is invalid at line ", line, ", column ",
         read.size() - (read.rfind('\n') + 1) + 1);
  } catch (const Json::out_of_range&) {
    Fail("it is not a symbol's JSON: a number in it is out of range");
  }
}

void RequireType(const Json& value, Json::value_t type, std::string_view what) {
  if (value.type() != type) {
    Fail(what, " is a JSON ", value.type_name(), "; expected a JSON ", Json(type).type_name());
  }
}

const Json& Get(const Json& object, const char* key, Json::value_t type) {
  const auto found = object.find(key);
  Require(found != object.end(), "there is no \"", key, "\"");
  RequireType(*found, type, Text('"', key, '"'));
  return *found;
}

// An output, as the file refers to it.
struct Link {
  size_t node = 0;
  size_t output = 0;
};

// A node, as the file has it.
struct Record {
  std::string op;
  std::string name;
  AttrMap attrs;
  std::vector<Link> inputs;
  const Json* subgraphs = nullptr;
  bool has_control_deps = false;  // Refused, but missing operators are reported first.

  bool Says(const std::string& key, std::string_view value) const {
    return attrs.contains(key) && attrs.at(key) == value;
  }
};

std::vector<Link> ReadLinks(const Json& object, const char* key, size_t num_nodes) {
  std::vector<Link> links;
  for (const Json& entry : Get(object, key, Json::value_t::array)) {
    Require(entry.is_array() && (entry.size() == 2 || entry.size() == 3) &&
                entry[0].is_number_unsigned() && entry[1].is_number_unsigned(),
            "entry ", links.size(), " of \"", key, "\" is not [node, output, version]");
    const Link link = {entry[0].get<size_t>(), entry[1].get<size_t>()};
    Require(link.node < num_nodes, "\"", key, "\" refers to node ", link.node, "; there are only ",
            num_nodes);
    links.push_back(link);
  }
  return links;
}

Record ReadRecord(const Json& node, size_t num_nodes) {
  RequireType(node, Json::value_t::object, "it");
  Record record;
  record.op = Get(node, "op", Json::value_t::string).get<std::string>();
  record.name = Get(node, "name", Json::value_t::string).get<std::string>();
  record.inputs = ReadLinks(node, "inputs", num_nodes);
  for (const char* map : {"param", "attr", "attrs"}) {  // On a clash, the newer spelling wins.
    if (!node.contains(map)) continue;
    for (const auto& [key, value] : Get(node, map, Json::value_t::object).items()) {
      RequireType(value, Json::value_t::string, Text("the attribute ", key));
      record.attrs[key] = value.get<std::string>();
    }
  }
  record.has_control_deps = node.contains("control_deps") && !node["control_deps"].empty();
  if (node.contains("subgraphs")) record.subgraphs = &Get(node, "subgraphs", Json::value_t::array);
  return record;
}

int64_t ReadVersion(const Json& graph) {
  if (!graph.contains("attrs")) return kUnversioned;
  const Json& attrs = Get(graph, "attrs", Json::value_t::object);
  if (!attrs.contains("mxnet_version")) return kUnversioned;
  const Json& tagged = Get(attrs, "mxnet_version", Json::value_t::array);
  Require(tagged.size() == 2 && tagged[1].is_number_integer(),
          R"("mxnet_version" is not ["int", version])");
  return tagged[1].get<int64_t>();
}

bool SaysNumpyShapes(const Json& graph) {
  return graph.contains("attrs") && graph["attrs"].contains("is_np_shape") &&
         graph["attrs"]["is_np_shape"] != Json::array({"int", 0});
}

// Only where it matters: if the shape has a 0, or no axes.
void MarkNumpyShape(AttrMap& attrs) {
  const auto hint = attrs.find("__shape__");
  Dims dims;
  if (hint == attrs.end() || !ParseValue(hint->second, dims)) return;
  if (dims.empty() || std::ranges::count(dims, 0) > 0) attrs[kNumpyShapeKey] = "1";
}

// MXNet saves a few functions of mx.np as operators that mean something else outside NumPy mode, or
// as Python operators that call NumPy.
void UseNumpyOperator(Record& record) {
  const auto text = [&](const char* key) {
    const auto found = record.attrs.find(key);
    return found == record.attrs.end() ? std::string("None") : found->second;
  };
  const auto replace = [&](const char* op, std::initializer_list<const char*> dropped) {
    record.op = op;
    for (const char* key : dropped) record.attrs.erase(key);
  };
  const std::string fallback = record.op == "Custom" ? text("op_type") : "";
  if (record.op == "_full") {
    replace("_npi_full", {});
  } else if (fallback == "resize_fallback") {
    replace("_npi_resize", {"op_type"});
  } else if (fallback == "unravel_index_fallback") {
    replace("_unravel_index", {"op_type"});
  } else if (fallback == "empty_like_fallback" && text("shape") == "None") {
    replace("_npi_full_like", {"op_type", "order", "subok", "shape"});
    record.attrs["fill_value"] = "0";
  }
}

// With NumPy's shapes, MXNet lets a determinant or a drawn integer have no axes, where these
// operators here keep one. So each works on a stack of one, and its results are taken out of that.
void AllowResultsWithoutAxes(std::vector<Record>& records, std::vector<Link>& heads) {
  const auto add = [&](const char* op, std::string name, Link input) {
    Record& record = records.emplace_back();
    record.op = op;
    record.name = std::move(name);
    record.attrs["axis"] = "0";
    record.inputs = {input};
    return Link{records.size() - 1, 0};
  };
  std::map<std::pair<size_t, size_t>, Link> squeezed;
  const auto redirect = [&](std::vector<Link>& links) {
    for (Link& link : links) {
      const auto found = squeezed.find({link.node, link.output});
      if (found != squeezed.end()) link = found->second;
    }
  };
  for (size_t id = 0, count = records.size(); id < count; ++id) {
    const Record record = records[id];
    const bool has_sign = record.op == "_linalg_slogdet";
    if (record.op == "_random_randint" && record.Says("shape", "()")) {
      records[id].attrs["shape"] = "(1,)";
    } else if ((has_sign || record.op == "_linalg_det") && record.inputs.size() == 1) {
      const Record& source = records[record.inputs[0].node];
      if (source.op == "expand_dims" && source.Says("axis", "0")) continue;
      const Link stack = add("expand_dims", record.name + "_stack", record.inputs[0]);
      records[id].inputs = {stack};
    } else {
      continue;
    }
    for (size_t output = 0; output < (has_sign ? 2U : 1U); ++output) {
      squeezed[{id, output}] =
          add("_np_squeeze", Text(record.name, "_squeeze", output), {id, output});
    }
  }
  std::vector<bool> is_squeeze(records.size());
  for (const auto& [result, squeeze] : squeezed) is_squeeze[squeeze.node] = true;
  for (size_t id = 0; id < records.size(); ++id) {
    if (!is_squeeze[id]) redirect(records[id].inputs);
  }
  redirect(heads);
}

// The nodes that the heads reach, each after its inputs, whatever their order in the file.
std::vector<size_t> BuildOrder(const std::vector<Record>& records, const std::vector<Link>& heads) {
  enum class State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(records.size(), State::kNew);
  std::vector<std::pair<size_t, size_t>> path;  // Each node, with its next input to visit.
  const auto visit = [&](const Link& link) {
    Require(states[link.node] != State::kOpen, "node ", link.node, " (", records[link.node].name,
            ") depends on itself");
    if (states[link.node] == State::kDone) return;
    states[link.node] = State::kOpen;
    path.emplace_back(link.node, 0);
  };
  std::vector<size_t> order;
  for (const Link& head : heads) {
    visit(head);
    while (!path.empty()) {
      auto& [id, next] = path.back();
      if (next < records[id].inputs.size()) {
        visit(records[id].inputs[next++]);
      } else {
        states[id] = State::kDone;
        order.push_back(id);
        path.pop_back();
      }
    }
  }
  return order;
}

void RequireOperators(const std::vector<Record>& records, const std::vector<size_t>& order) {
  std::set<std::string_view> missing;
  for (const size_t id : order) {
    const std::string& op = records[id].op;
    if (op != "null" && FindOp(op) == nullptr) missing.insert(op);
  }
  Require(missing.empty(), "the graph needs ", missing.size() == 1 ? "an operator" : "operators",
          " that this build does not have: ", Join(missing));
}

std::vector<Entry> Resolve(const std::vector<Link>& links, const std::vector<NodePtr>& nodes) {
  std::vector<Entry> entries;
  for (const Link& link : links) {
    const NodePtr& node = nodes[link.node];
    Require(std::cmp_less(link.output, node->num_outputs()), "there is no output ", link.output,
            " of ", node->name, ", which has ", node->num_outputs());
    entries.push_back({node, static_cast<int>(link.output)});
  }
  return entries;
}

// Renames lr_mult to __lr_mult__, and so on. Takes out and returns keys such as weight_lr_mult.
AttrMap UpgradeHiddenKeys(Node& node, bool is_variable) {
  AttrMap for_inputs;
  for (const std::string_view hidden : HiddenKeys()) {
    if (auto exact = node.attrs.extract(std::string(hidden))) {
      node.attrs[Text("__", hidden, "__")] = exact.mapped();
    }
    if (is_variable) continue;
    const std::string suffix = Text("_", hidden);
    std::erase_if(node.attrs, [&](const auto& attr) {
      return attr.first.ends_with(suffix) && for_inputs.insert(attr).second;
    });
  }
  return for_inputs;
}

// Moves weight_lr_mult to the variable that feeds `weight`, as __lr_mult__, and so on.
void MoveToInputs(AttrMap attrs, Node& node) {
  if (attrs.empty()) return;
  for (int i = 0; i < std::min<int64_t>(std::ssize(node.inputs), node.op->num_inputs()); ++i) {
    Node& input = *node.inputs[i].node;
    if (!input.is_variable()) continue;
    for (const std::string_view hidden : HiddenKeys()) {
      if (auto attr = attrs.extract(Text(node.op->input_name(i), "_", hidden))) {
        input.attrs[Text("__", hidden, "__")] = attr.mapped();
      }
    }
  }
  if (attrs.empty()) return;
  node.attrs.merge(attrs);
  node.op = ParseNodeOp(node.op->op(), node.attrs, node.op->subgraphs());
}

std::vector<Entry> ReadGraph(const Json& graph, int depth, Claims& claims);

Subgraphs ReadSubgraphs(const Record& record, int depth, Claims& claims) {
  Subgraphs subgraphs;
  if (record.subgraphs == nullptr) return subgraphs;
  CheckSubgraphNesting(depth + 1);
  if (depth > 0) RequireStackRoom();
  for (const Json& subgraph : *record.subgraphs) {
    subgraphs.push_back(
        std::make_shared<const CachedGraph>(ReadGraph(subgraph, depth + 1, claims)));
  }
  return subgraphs;
}

NodePtr BuildNode(const Record& record, const std::vector<NodePtr>& nodes, int64_t version,
                  int depth, Claims& claims) {
  Require(!record.has_control_deps, "\"control_deps\" is not supported");
  auto node = std::make_shared<Node>();
  node->name = record.name;
  node->attrs = record.attrs;
  node->inputs = Resolve(record.inputs, nodes);
  const bool is_variable = record.op == "null";
  AttrMap for_inputs;
  if (version < kRenamesHiddenKeys) for_inputs = UpgradeHiddenKeys(*node, is_variable);
  if (is_variable) {
    Require(node->inputs.empty(), "a variable cannot have inputs");
    return node;
  }

  const Op& op = GetOp(record.op);
  if (version < kHasNegativeArgmaxAxis && (op.name == "argmax" || op.name == "argmin")) {
    // This axis used to mean all the elements.
    std::erase_if(node->attrs,
                  [](const auto& attr) { return attr.first == "axis" && attr.second == "-1"; });
  }
  node->op = ParseNodeOp(op, node->attrs, ReadSubgraphs(record, depth, claims));
  MoveToInputs(std::move(for_inputs), *node);
  if (version < kListsAuxiliaryStates && op.count_field.empty() &&
      node->op->num_inputs() - std::ssize(node->inputs) <= kMaxUnlistedInputs) {
    for (auto i = static_cast<int>(node->inputs.size()); i < node->op->num_inputs(); ++i) {
      node->inputs.push_back(AutomaticVariable(*node, i));
    }
  }
  Blame(op.name, [&] { CheckInputs(*node); });
  if (version < kWritesInitializers) SetDefaultInitializers(*node);
  return node;
}

std::vector<Entry> ReadGraph(const Json& graph, int depth, Claims& claims) {
  Require(graph.is_object() && graph.contains("nodes"),
          "it is JSON, but not a symbol's: there is no \"nodes\"");
  const Json& listed = Get(graph, "nodes", Json::value_t::array);
  std::vector<Record> records;
  for (const Json& node : listed) {
    records.push_back(
        Blame(Text("node ", records.size()), [&] { return ReadRecord(node, listed.size()); }));
  }
  if (SaysNumpyShapes(graph)) std::ranges::for_each(records, UseNumpyOperator);
  std::vector<Link> heads = ReadLinks(graph, "heads", records.size());
  Require(!heads.empty(), "\"heads\" is empty; expected at least one output");
  if (SaysNumpyShapes(graph)) AllowResultsWithoutAxes(records, heads);
  // Subgraphs have no version of their own, and get no upgrades.
  const int64_t version = depth == 0 ? ReadVersion(graph) : kRenamesHiddenKeys;
  const std::vector<size_t> order = BuildOrder(records, heads);
  RequireOperators(records, order);

  claims.AddLinks(std::ssize(heads));
  for (const size_t id : order) claims.AddLinks(std::ssize(records[id].inputs));

  std::vector<NodePtr> nodes(records.size());
  for (const size_t id : order) {
    nodes[id] = Blame(Text("node ", id, " (", records[id].name, ")"),
                      [&] { return BuildNode(records[id], nodes, version, depth, claims); });
    claims.AddNode(*nodes[id]);
    if (nodes[id]->is_variable() && SaysNumpyShapes(graph)) MarkNumpyShape(nodes[id]->attrs);
  }
  return Resolve(heads, nodes);
}

}  // namespace

Symbol SymbolFromJson(std::string_view text) {
  Claims claims;
  return Symbol(ReadGraph(ParseJson(text), 0, claims));
}

Symbol LoadSymbol(const std::string& path) {
  const std::string text = ReadFile(path);
  return Blame(path, [&] { return SymbolFromJson(text); });
}

}  // namespace mxnet
