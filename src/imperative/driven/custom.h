// The operator `Custom`, which a language front implements. Its code runs on the caller's thread,
// never inside an engine operation, so it may call and wait for other operators freely.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ndarray/ndarray.h"
#include "operator/inference.h"

namespace mxnet {

// One kind of custom operator, with its parameters.
class CustomOperator {
 public:
  virtual ~CustomOperator() = default;

  virtual void InferShape(ShapeInference& shapes) const = 0;
  virtual void InferType(TypeInference& types) const = 0;
  // Also puts the outputs on the tape, if the thread is recording.
  virtual NDArrays Run(std::span<const NDArray> inputs) const = 0;

  std::vector<std::string> input_names;  // The auxiliary states come last.
  size_t num_auxiliary_states = 0;
  std::vector<std::string> output_names;
};

using CustomFactory = std::shared_ptr<const CustomOperator> (*)(const std::string& op_type,
                                                                const Attrs& params);
void SetCustomFactory(CustomFactory factory);

}  // namespace mxnet
