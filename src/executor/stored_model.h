// A trained graph with its parameters, for prediction. Immutable, and so safe across threads.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "executor/cached_graph.h"
#include "executor/graph/symbol.h"
#include "ndarray/files/array_file.h"

namespace mxnet {

class StoredModel {
 public:
  using Named = std::map<std::string, NDArray>;

  struct Variable {
    std::string name;
    NDArray stored;  // Null if the parameters lack it.
    bool is_label;   // Only loss layers take it, and their outputs do not depend on it.
  };

  // `outputs` chooses among the graph's internal values, by node or by output name.
  StoredModel(const Symbol& symbol, const ArrayFile& parameters, Context context,
              std::span<const std::string> outputs = {});

  const Symbol& symbol() const { return symbol_; }
  Context context() const { return context_; }
  const std::vector<Variable>& variables() const { return variables_; }
  // The variables that are neither stored nor labels.
  const std::vector<std::string>& input_names() const { return input_names_; }
  // Whether the whole graph has this variable, but the chosen outputs do without it.
  bool IsUnused(const std::string& name) const { return unused_names_.contains(name); }
  // Throws if there is no such variable.
  size_t IndexOf(const std::string& name) const;

  // What follows for each variable and each output from `known`, which has a spec for each
  // variable. A dtype that nothing decides is float32. Throws if a variable's shape stays unknown.
  std::pair<std::vector<ArraySpec>, std::vector<ArraySpec>> Infer(
      std::span<const ArraySpec> known) const;

  // `inputs` has every one of input_names, and may take the place of anything else.
  NDArrays Predict(const Named& inputs) const;
  // The same with an array for each variable.
  NDArrays Run(std::span<const NDArray> values) const;

 private:
  void FillLabels(NDArrays& values) const;

  Symbol symbol_;
  Context context_;
  CachedGraph graph_;
  std::vector<Variable> variables_;
  std::map<std::string, size_t> indices_;
  std::vector<std::string> input_names_;
  std::set<std::string> unused_names_;
  mutable LruCache<const NDArrays> labels_;  // Zeros, by the other variables' specs.
};

}  // namespace mxnet
