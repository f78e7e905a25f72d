// Written by hand, because MXNet's reader knows only five escapes and its layout is its own.
#include <algorithm>
#include <unordered_map>

#include "base/file.h"
#include "base/shape_mode.h"
#include "base/stack_room.h"
#include "executor/cached_graph.h"
#include "executor/graph/symbol_json.h"

namespace mxnet {
namespace {

constexpr int kMxnetVersion = 10901;

using Items = std::vector<std::string>;

// A file with NumPy's shapes says so once, and all of its variables must then spell theirs that
// way.
AttrMap WrittenAttrs(const Node& node) {
  AttrMap attrs = node.attrs;
  if (!HasNumpyShapes() || !node.is_variable() || attrs.erase(kNumpyShapeKey) > 0) return attrs;
  const auto hint = attrs.find("__shape__");
  Dims dims;
  if (hint == attrs.end() || !ParseValue(hint->second, dims)) return attrs;
  if (dims.empty()) {
    attrs.erase(hint);
  } else if (std::ranges::count(dims, 0) > 0) {
    std::ranges::replace(dims, 0, kUnknownDim);
    hint->second = Text(dims);
  }
  return attrs;
}

std::string Quoted(std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  constexpr std::string_view kEscapes = "\"\\nrt";
  std::string quoted = "\"";
  for (const char letter : text) {
    const size_t escape = kEscaped.find(letter);
    if (escape != std::string_view::npos) quoted += '\\';
    quoted += escape != std::string_view::npos ? kEscapes[escape] : letter;
  }
  return quoted + '"';
}

std::string Member(std::string_view key, std::string_view value) {
  return Text(Quoted(key), ": ", value);
}

// `depth` counts the objects and arrays that are open around this one.
std::string Enclosed(char open, const Items& items, char close, bool multiline, size_t depth) {
  if (!multiline || items.empty()) return Text(open, Join(items), close);
  const std::string outer = "\n" + std::string(2 * depth, ' ');
  const std::string inner = outer + "  ";
  return Text(open, inner, Join(items, ", " + inner), outer, close);
}

std::string Object(const Items& members, size_t depth) {
  return Enclosed('{', members, '}', members.size() > 1, depth);
}

std::string Array(const Items& items, size_t depth) {
  return Enclosed('[', items, ']', items.size() > 10, depth);
}

class Writer {
 public:
  Writer(bool remove_amp_cast, size_t depth) : remove_amp_cast_(remove_amp_cast), depth_(depth) {}

  std::string Write(const std::vector<Entry>& heads) {
    Items nodes;
    Items arg_nodes;
    Items row_starts = {"0"};
    int64_t num_outputs = 0;
    for (const Node* node : TopologicalOrder(heads)) {
      if (IsRemoved(*node)) {
        for (const Entry& input : node->inputs) sources_[node].push_back(&Source(input));
        continue;
      }
      if (node->is_variable()) arg_nodes.push_back(Text(nodes.size()));
      written_[node].id = nodes.size();
      nodes.push_back(NodeText(*node));
      num_outputs += node->num_outputs();
      row_starts.push_back(Text(num_outputs));
    }
    const size_t inner = depth_ + 1;
    Items members = {Member("nodes", Enclosed('[', nodes, ']', true, inner)),
                     Member("arg_nodes", Array(arg_nodes, inner)),
                     Member("node_row_ptr", Array(row_starts, inner)),
                     Member("heads", EntriesText(heads, inner))};
    const std::string version = Member("mxnet_version", Text("[\"int\", ", kMxnetVersion, "]"));
    Items attrs = {version};
    if (HasNumpyShapes()) attrs.insert(attrs.begin(), Member("is_np_shape", R"(["int", 1])"));
    if (depth_ == 0) members.push_back(Member("attrs", Object(attrs, inner)));
    return Object(members, depth_);
  }

 private:
  struct Written {
    size_t id = 0;
    int version = 0;  // How many of the nodes written so far mutate this one.
  };

  bool IsRemoved(const Node& node) const {
    if (!remove_amp_cast_ || node.is_variable()) return false;
    return node.op->op().name == "amp_cast" || node.op->op().name == "amp_multicast";
  }

  // A cast that is left out stands for the input of the same index.
  const Entry& Source(const Entry& entry) const {
    return IsRemoved(*entry.node) ? *sources_.at(entry.node.get())[entry.index] : entry;
  }

  std::string EntriesText(const std::vector<Entry>& entries, size_t depth) const {
    Items items;
    for (const Entry& entry : entries) {
      const Entry& source = Source(entry);
      const Written& written = written_.at(source.node.get());
      items.push_back(Text("[", written.id, ", ", source.index, ", ", written.version, "]"));
    }
    return Array(items, depth);
  }

  std::string NodeText(const Node& node) {
    Items members = {Member("op", Quoted(node.is_variable() ? "null" : node.op->op().name)),
                     Member("name", Quoted(node.name))};
    Items attrs;
    for (const auto& [key, value] : WrittenAttrs(node)) attrs.push_back(Member(key, Quoted(value)));
    if (!attrs.empty()) members.push_back(Member("attrs", Object(attrs, depth_ + 3)));
    if (!node.is_variable()) {
      for (const int i : node.op->mutated_inputs())
        ++written_.at(node.inputs[i].node.get()).version;
    }
    members.push_back(Member("inputs", EntriesText(node.inputs, depth_ + 3)));
    if (!node.is_variable() && !node.op->subgraphs().empty()) {
      if (depth_ > 0) RequireStackRoom();
      Items graphs;
      for (const auto& graph : node.op->subgraphs()) {
        graphs.push_back(Writer(remove_amp_cast_, depth_ + 4).Write(graph->heads()));
      }
      members.push_back(Member("subgraphs", Enclosed('[', graphs, ']', true, depth_ + 3)));
    }
    return Object(members, depth_ + 2);
  }

  bool remove_amp_cast_;
  size_t depth_;
  std::unordered_map<const Node*, Written> written_;
  std::unordered_map<const Node*, std::vector<const Entry*>> sources_;  // Of the casts left out.
};

}  // namespace

std::string WithControlsEscaped(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string escaped;
  escaped.reserve(text.size());
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= ' ' || letter == '\n' || letter == '\r' || letter == '\t') {
      escaped += letter;
    } else {
      escaped += Text("\\u00", kDigits[byte / 16], kDigits[byte % 16]);
    }
  }
  return escaped;
}

std::string SymbolToJson(const Symbol& symbol, bool remove_amp_cast) {
  return WithControlsEscaped(Writer(remove_amp_cast, 0).Write(symbol.outputs()));
}

void SaveSymbol(const std::string& path, const Symbol& symbol, bool remove_amp_cast) {
  WriteFileAtomically(path, Writer(remove_amp_cast, 0).Write(symbol.outputs()));
}

}  // namespace mxnet
