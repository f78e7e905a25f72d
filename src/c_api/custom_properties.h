// What a client's callbacks say about a custom operator, in the library's own types.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "c_api/callback_list.h"
#include "imperative/driven/custom.h"

namespace mxnet::c_api {

// Something about each of a call's arrays.
template <class Value>
struct PerArray {
  std::vector<Value> inputs;  // The auxiliary states come last.
  std::vector<Value> outputs;
};

struct GradientStorage {
  StorageTypes output_grads;  // As the operator wants them.
  StorageTypes input_grads;   // For the arguments alone.
};

class CustomProperties {
 public:
  CustomProperties(CustomOpPropCreator creator, const std::string& op_type, const Attrs& params);

  const std::string& op_type() const { return callbacks_.op_type(); }
  const PerArray<std::string>& names() const { return names_; }
  size_t num_arguments() const { return num_arguments_; }
  // Whether the backward pass reads the array of this role at `index`.
  bool IsNeeded(CustomOpTag role, size_t index) const;

  // What the callback cannot tell yet is unknown.
  PerArray<Shape> Infer(std::vector<Shape> inputs) const;
  PerArray<DType> Infer(std::vector<DType> inputs) const;
  PerArray<StorageType> InferStorage(StorageTypes inputs) const;
  GradientStorage InferGradientStorage(const StorageTypes& output_grads,
                                       const PerArray<StorageType>& forward) const;

  std::unique_ptr<CallbackList> CreateInstance(Context context,
                                               std::span<const ArraySpec> inputs) const;

 private:
  std::vector<std::string> List(CustomOpPropCallbacks index, std::string_view name) const;
  void DeclareDependencies();
  int IdOf(CustomOpTag role, size_t index) const;
  std::vector<StorageType> StorageTypesOf(std::span<const int> codes, std::string_view name) const;

  // The callbacks' order is arguments, outputs, auxiliary states.
  template <class Value>
  std::vector<Value> WithOutputs(std::vector<Value> inputs, const Value& unknown) const;
  template <class Value>
  PerArray<Value> Split(std::vector<Value> values) const;

  CallbackList callbacks_;
  PerArray<std::string> names_;
  size_t num_arguments_ = 0;
  std::vector<int> dependencies_;
};

}  // namespace mxnet::c_api
