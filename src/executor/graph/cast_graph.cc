#include "executor/graph/cast_graph.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "operator/registry.h"

namespace mxnet {
namespace {

// The attribute of a variable, as a number.
std::optional<int64_t> CodeOf(const Node& node, const std::string& key) {
  const auto found = node.attrs.find(key);
  int64_t code = 0;
  if (found == node.attrs.end() || !ParseValue(found->second, code)) return std::nullopt;
  return code;
}

bool IsCast(const Node& node) {
  return !node.is_variable() && node.op->op().name.starts_with("amp_");
}

class Converter {
 public:
  Converter(const CastPolicy& policy, const std::set<std::string>& excluded)
      : policy_(policy), excluded_(excluded) {}

  Symbol Run(const Symbol& symbol) {
    const std::vector<const Node*> order = TopologicalOrder(symbol.outputs());
    for (const Node* node : order) names_.insert(node->name);
    for (const Node* node : order) Copy(*node);
    std::vector<Entry> heads;
    for (const Entry& head : symbol.outputs()) {
      const Entry copy = CopyOf(head);
      heads.push_back(halves_.contains(copy.node.get()) ? Cast(copy, DType::kFloat32) : copy);
    }
    return Symbol(std::move(heads));
  }

 private:
  Entry CopyOf(const Entry& entry) const { return {copies_.at(entry.node.get()), entry.index}; }

  void Copy(const Node& original) {
    const auto node = copies_[&original] = std::make_shared<Node>();
    node->name = original.name;
    node->op = original.op;
    node->attrs = original.attrs;
    for (const Entry& input : original.inputs) node->inputs.push_back(CopyOf(input));
    if (!node->is_variable() && !IsCast(*node)) ConvertInputs(*node);
    if (MayBeSparse(*node)) sparse_.insert(node.get());
    if (MayBeHalf(*node)) halves_.insert(node.get());
  }

  bool HasInputIn(const Node& node, const std::unordered_set<const Node*>& nodes) const {
    return std::ranges::any_of(
        node.inputs, [&](const Entry& input) { return nodes.contains(input.node.get()); });
  }

  // Storage types cannot be inferred without shapes. But a product or a lookup ends the sparse part
  // of a graph, and so does an operator that has no sparse form.
  bool MayBeSparse(const Node& node) const {
    if (node.is_variable()) return CodeOf(node, "__storage_type__").value_or(0) > 0;
    const Op& op = node.op->op();
    if (op.makes_sparse) return true;
    const bool is_dense = op.name == "dot" || op.name.ends_with("Embedding") ||
                          op.precision.precision == Precision::kHalf;
    return !is_dense && op.infer_storage_type != nullptr && HasInputIn(node, sparse_);
  }

  // What no cast leads to is left as its author wrote it, so inference still finds its dtypes.
  bool MayBeHalf(const Node& node) const {
    if (IsCast(node) && node.attrs.contains("dtype")) return node.attrs.at("dtype") != "float32";
    return HasInputIn(node, halves_);
  }

  void ConvertInputs(Node& node) {
    Precision precision = policy_.PrecisionOf(*node.op, HasInputIn(node, sparse_));
    if (precision == Precision::kAsGiven) return;
    std::vector<Entry*> inputs;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (FollowsPrecision(*node.op, i)) inputs.push_back(&node.inputs[i]);
    }
    const auto is_sparse = [&](const Entry* input) { return sparse_.contains(input->node.get()); };
    const auto is_half = [&](const Entry* input) { return halves_.contains(input->node.get()); };
    if (excluded_.contains(node.name) || std::ranges::any_of(inputs, is_sparse)) {
      precision = Precision::kSingle;
    }
    if (precision == Precision::kWidest) {
      if (inputs.size() > 1 && std::ranges::any_of(inputs, is_half)) Widen(node, inputs);
      return;
    }
    for (Entry* input : inputs) {
      if (precision == Precision::kHalf) {
        *input = Cast(*input, policy_.half);
      } else if (is_half(input)) {
        *input = Cast(*input, DType::kFloat32);
      }
    }
  }

  NodePtr AddNode(std::string_view op, const std::string& name, AttrMap attrs,
                  std::vector<Entry> inputs) {
    auto node = std::make_shared<Node>();
    node->name = name;
    for (int i = 1; !names_.insert(node->name).second; ++i) node->name = Text(name, i);
    node->op = ParseNodeOp(GetOp(op), attrs);
    node->attrs = std::move(attrs);
    node->inputs = std::move(inputs);
    if (MayBeHalf(*node)) halves_.insert(node.get());
    return node;
  }

  Entry Cast(const Entry& source, DType dtype) {
    const Node& node = *source.node;
    if (IsCast(node) && node.attrs.contains("dtype") && node.attrs.at("dtype") == Text(dtype)) {
      return source;
    }
    NodePtr& cast = casts_[{IdOf(source), dtype}];
    if (!cast || IsHalf(dtype)) {  // One for each reader, as in InputCaster.
      cast = AddNode("amp_cast", Text(OutputName(node, source.index), "_amp_cast_", dtype),
                     {{"dtype", Text(dtype)}}, {source});
    }
    return {cast};
  }

  void Widen(const Node& reader, const std::vector<Entry*>& inputs) {
    const NodePtr& first = inputs[0]->node;
    const auto is_beside = [&](const Entry* input) { return input->node == first; };
    if (IsCast(*first) && std::ranges::all_of(inputs, is_beside)) return;
    std::vector<Entry> sources;
    sources.reserve(inputs.size());
    for (const Entry* input : inputs) sources.push_back(*input);
    const NodePtr cast = AddNode("amp_multicast", Text(reader.name, "_amp_multicast"),
                                 {{"num_outputs", Text(inputs.size())}}, std::move(sources));
    for (int i = 0; i < std::ssize(inputs); ++i) *inputs[i] = {cast, i};
  }

  const CastPolicy& policy_;
  const std::set<std::string>& excluded_;
  std::set<std::string> names_;
  std::unordered_map<const Node*, NodePtr> copies_;
  std::map<std::pair<OutputId, DType>, NodePtr> casts_;
  // Of the copies.
  std::unordered_set<const Node*> sparse_;
  std::unordered_set<const Node*> halves_;
};

}  // namespace

void InputCaster::Convert(const OpAttrs& attrs, Values& inputs) {
  if (policy_ == nullptr) return;
  Specs specs = SpecsOf(inputs);
  policy_->Convert(attrs, specs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (specs[i].dtype != DType::kFloat32) {
      inputs[i] = Cast(inputs[i], specs[i].dtype);
      continue;
    }
    Value& widened = widened_[inputs[i].id];
    if (!widened) widened = Cast(inputs[i], DType::kFloat32);
    inputs[i] = widened;
  }
}

Symbol WithCasts(const Symbol& symbol, const CastPolicy& policy,
                 const std::set<std::string>& excluded) {
  return Converter(policy, excluded).Run(symbol);
}

}  // namespace mxnet
