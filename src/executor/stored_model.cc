#include "executor/stored_model.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "base/settings.h"
#include "executor/graph/graph_inference.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"

namespace mxnet {
namespace {

Symbol Chosen(const Symbol& symbol, std::span<const std::string> keys) {
  if (keys.empty()) return symbol;
  const Symbol internals = symbol.Internals();
  const std::vector<std::string> names = internals.ListOutputs();
  std::unordered_map<std::string_view, size_t> positions;
  for (size_t i = 0; i < names.size(); ++i) positions.emplace(names[i], i);
  std::vector<Entry> outputs;
  for (const std::string& key : keys) {
    auto found = positions.find(key + "_output");
    if (found == positions.end()) found = positions.find(key);
    Require(found != positions.end(), "the graph has no node or output named '", key, "'");
    outputs.push_back(internals.outputs()[found->second]);
  }
  return Symbol(std::move(outputs));
}

StoredModel::Named ByVariable(const ArrayFile& file, const Symbol& symbol) {
  Require(file.names.size() == file.arrays.size(), "the parameters have no names");
  StoredModel::Named named;
  for (size_t i = 0; i < file.names.size(); ++i) {
    const std::string& key = file.names[i];
    const bool is_tagged = key.starts_with("arg:") || key.starts_with("aux:");
    named[is_tagged ? key.substr(4) : key] = file.arrays[i];
  }
  const auto is_stored = [&](const std::string& name) { return named.contains(name); };
  if (!named.empty() && std::ranges::none_of(symbol.ListInputs(), is_stored)) {
    Fail("the graph takes none of the parameters, such as '", file.names[0],
         "'; expected a file from a checkpoint or an export of that graph");
  }
  return named;
}

std::unordered_set<const Node*> NodesThatOutputsRead(std::span<const Entry> heads,
                                                     std::span<const Node* const> order) {
  std::unordered_set<const Node*> read;
  for (const Entry& head : heads) read.insert(head.node.get());
  for (const Node* node : order | std::views::reverse) {
    if (node->is_variable() || !read.contains(node)) continue;
    const bool is_loss_layer = node->op->op().name.ends_with("Output");
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      if (!is_loss_layer || node->op->input_name(i) != "label") {
        read.insert(node->inputs[i].node.get());
      }
    }
  }
  return read;
}

}  // namespace

StoredModel::StoredModel(const Symbol& symbol, const ArrayFile& parameters, Context context,
                         std::span<const std::string> outputs)
    : symbol_(Chosen(symbol, outputs)), context_(context), graph_(symbol_.outputs()) {
  const ModeScope unrecorded({});
  Named stored = ByVariable(parameters, symbol);
  const std::vector<const Node*> order = TopologicalOrder(symbol_.outputs());
  const std::unordered_set<const Node*> read = NodesThatOutputsRead(symbol_.outputs(), order);
  for (const Node* node : order) {
    if (!node->is_variable()) continue;
    Require(indices_.emplace(node->name, variables_.size()).second,
            "the graph has two variables named '", node->name, "'");
    const bool is_label = !read.contains(node);
    // A stored label has the batch size of its training.
    NDArray value = is_label ? NDArray() : stored[node->name];
    if (value && value.context() != context) value = CopyOf(value, context);
    if (!value && !is_label) input_names_.push_back(node->name);
    variables_.push_back({node->name, std::move(value), is_label});
  }
  for (std::string& name : symbol.ListInputs()) {
    if (!indices_.contains(name)) unused_names_.insert(std::move(name));
  }
}

size_t StoredModel::IndexOf(const std::string& name) const {
  const auto found = indices_.find(name);
  if (found == indices_.end()) {
    Fail("the model has no input '", name, "'; it takes ", Join(input_names_));
  }
  return found->second;
}

std::pair<std::vector<ArraySpec>, std::vector<ArraySpec>> StoredModel::Infer(
    std::span<const ArraySpec> known) const {
  std::vector<Shape> known_shapes;
  std::vector<DType> known_types;
  for (const ArraySpec& spec : known) {
    known_shapes.push_back(spec.shape);
    known_types.push_back(spec.dtype);
  }
  const Inferred<Shape> shapes = InferShapes(symbol_.outputs(), known_shapes);
  const Inferred<DType> types = CompleteTypes(symbol_.outputs(), known_types);
  std::vector<ArraySpec> inputs;
  for (size_t i = 0; i < known.size(); ++i) {
    Require(shapes.inputs[i].known(), "cannot infer the shape of '", variables_[i].name,
            "', which is not among the parameters");
    inputs.push_back({shapes.inputs[i], types.inputs[i], known[i].stype});
  }
  std::vector<ArraySpec> outputs;
  outputs.reserve(shapes.outputs.size());
  for (size_t i = 0; i < shapes.outputs.size(); ++i) {
    outputs.push_back({shapes.outputs[i], types.outputs[i]});
  }
  return {std::move(inputs), std::move(outputs)};
}

NDArrays StoredModel::Predict(const Named& inputs) const {
  const ModeScope unrecorded({});
  NDArrays values;
  values.reserve(variables_.size());
  for (const Variable& variable : variables_) values.push_back(variable.stored);
  for (const auto& [name, array] : inputs) {
    values[IndexOf(name)] = array.context() == context_ ? array : CopyOf(array, context_);
  }
  for (const std::string& name : input_names_) {
    Require(inputs.contains(name), "'", name, "' is neither an input that was given nor among ",
            "the parameters");
  }
  if (!std::ranges::all_of(values, &NDArray::operator bool)) FillLabels(values);
  return Run(values);
}

NDArrays StoredModel::Run(std::span<const NDArray> values) const {
  const ModeScope inference({});
  return graph_.Call({.inputs = values, .context = context_});
}

void StoredModel::FillLabels(NDArrays& values) const {
  CacheKey key;
  for (const NDArray& value : values) key << value.shape() << value.dtype();
  const auto labels = labels_.GetOrMake(key, GetSetting(Setting::kPlanCacheSize), [&] {
    const std::vector<ArraySpec> specs = Infer(SpecsOf(values)).first;
    auto zeros = std::make_shared<NDArrays>(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i]) (*zeros)[i] = Filled(specs[i], context_, 0);
    }
    return zeros;
  });
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i]) values[i] = (*labels)[i];
  }
}

}  // namespace mxnet
