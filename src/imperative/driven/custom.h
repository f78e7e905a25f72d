// The operator `Custom`, which a language front implements. Its code runs on the caller's thread,
// never inside an engine operation, so it may call and wait for other operators freely.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ndarray/ndarray.h"
#include "operator/inference.h"

namespace mxnet {

using StorageTypes = std::vector<StorageType>;

StorageTypes StorageOf(std::span<const ArraySpec> specs);

// One kind of custom operator, with its parameters.
class CustomOperator {
 public:
  virtual ~CustomOperator() = default;

  virtual void InferShape(ShapeInference& shapes) const = 0;
  virtual void InferType(TypeInference& types) const = 0;
  // Given how the inputs are stored: how it wants them stored, and how it stores its outputs.
  virtual std::pair<StorageTypes, StorageTypes> InferStorage(const StorageTypes& inputs) const = 0;
  // How it stores the gradient of each input, when those of the outputs are dense.
  virtual StorageTypes InferGradientStorage(const StorageTypes& inputs) const = 0;
  // Also puts the outputs on the tape, if the thread is recording.
  virtual NDArrays Run(std::span<const NDArray> inputs) const = 0;

  std::vector<std::string> input_names;  // The auxiliary states come last.
  size_t num_auxiliary_states = 0;
  std::vector<std::string> output_names;
};

// Null for any operator but `Custom`.
const CustomOperator* FindCustomOperator(const OpAttrs& attrs);

using CustomFactory = std::function<std::shared_ptr<const CustomOperator>(
    const std::string& op_type, const Attrs& params)>;

// Takes the place of whatever had this name, for the calls and nodes that are made from now on.
void RegisterCustomOperator(const std::string& op_type, CustomFactory factory);
void UnregisterCustomOperator(const std::string& op_type);
// Is asked for every other name. It serves a front that keeps a registry of its own.
void SetFallbackCustomFactory(CustomFactory factory);

}  // namespace mxnet
