// What a PredictorHandle is: a model with arrays of its own for inputs of fixed shapes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "executor/stored_model.h"
#include "executor/watched_graph.h"

namespace mxnet::c_api {

class Predictor {
 public:
  Predictor(std::shared_ptr<const StoredModel> model, std::map<std::string, Shape> shapes,
            std::map<std::string, DType> dtypes);

  // Inputs that keep their shapes keep their values.
  Predictor Reshaped(std::map<std::string, Shape> shapes) const;

  void SetInput(const std::string& name, const void* data, int64_t size);
  void Forward();
  void Watch(Watcher watcher, bool shows_inputs);
  void StopWatching() { watched_.reset(); }

  // The first two are known before a run, except for a shape that depends on the data.
  std::span<uint32_t> OutputSizes(int64_t index);
  DType OutputType(int64_t index) const;
  NDArray Output(int64_t index) const;

 private:
  Specs GivenSpecs() const;
  void CheckOutput(int64_t index) const;

  std::shared_ptr<const StoredModel> model_;
  std::map<std::string, Shape> shapes_;
  std::map<std::string, DType> dtypes_;
  std::vector<ArraySpec> specs_;
  NDArrays values_;  // For each variable. Null until it is set, if nothing else gives it.
  std::vector<ArraySpec> output_specs_;
  std::vector<std::vector<uint32_t>> output_sizes_;
  NDArrays outputs_;
  std::shared_ptr<const WatchedGraph> watched_;
};

}  // namespace mxnet::c_api
