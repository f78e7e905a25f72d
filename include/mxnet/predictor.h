// Prediction with a trained model, from C++20. docs/cpp.md is the manual.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "mxnet/client.h"
#include "mxnet/tensor.h"

namespace mxnet::predict {

// Where a model computes, with the C API's codes. Its inputs and outputs are always the host's.
struct Device {
  int type = 1;
  int id = 0;

  static constexpr Device Cpu() { return {1, 0}; }
  static constexpr Device Gpu(int id = 0) { return {2, id}; }
};

struct ModelOptions {
  Device device = {};
  // Values from anywhere in the graph, by the name of a node or of an output. With none, the
  // outputs are the graph's own. What they do not need is never computed.
  std::vector<std::string> outputs = {};
};

// A graph with its weights. It never changes, so any number of threads may use one, and copies
// share everything. The first call with each set of input shapes compiles a plan for them.
class Model {
 public:
  // Either may also be an address on S3 or the web.
  static Model Load(const std::string& symbol_file, const std::string& params_file,
                    const ModelOptions& options = {}) {
    return Model(client::Get<MxweaveModelHandle>(
        MxweaveModelLoad, symbol_file.c_str(), params_file.c_str(), options.device.type,
        options.device.id, options.outputs.size(), client::Pointers(options.outputs).data()));
  }

  // From the contents of the two files, which are not needed afterwards.
  static Model FromMemory(const std::string& symbol_json, std::span<const std::byte> params,
                          const ModelOptions& options = {}) {
    return Model(client::Get<MxweaveModelHandle>(
        MxweaveModelCreate, symbol_json.c_str(), params.data(), params.size(), options.device.type,
        options.device.id, options.outputs.size(), client::Pointers(options.outputs).data()));
  }

  // Without the labels that only a loss layer reads.
  std::vector<std::string> input_names() const {
    return client::GetNames(MxweaveModelListInputs, handle_.get());
  }
  std::vector<std::string> output_names() const {
    return client::GetNames(MxweaveModelListOutputs, handle_.get());
  }

  // Each form returns once the outputs, which are new tensors, have been computed.

  // For a model with one input.
  std::vector<Tensor> Predict(const Tensor& input) const { return Predict(std::span(&input, 1)); }

  // In the order of input_names().
  std::vector<Tensor> Predict(std::span<const Tensor> inputs) const {
    std::vector<NDArrayHandle> arrays;
    arrays.reserve(inputs.size());
    for (const Tensor& input : inputs) arrays.push_back(input.handle());
    return Run(nullptr, arrays);
  }

  // By name, in any order.
  std::vector<Tensor> Predict(std::span<const NamedTensor> inputs) const {
    std::vector<const char*> names;
    std::vector<NDArrayHandle> arrays;
    for (const auto& [name, tensor] : inputs) {
      names.push_back(name.c_str());
      arrays.push_back(tensor.handle());
    }
    return Run(names.data(), arrays);
  }
  std::vector<Tensor> Predict(std::initializer_list<NamedTensor> inputs) const {
    return Predict(std::span(inputs.begin(), inputs.size()));
  }

 private:
  explicit Model(MxweaveModelHandle handle) : handle_(handle, MxweaveModelFree) {}

  std::vector<Tensor> Run(const char** names, std::span<NDArrayHandle> inputs) const {
    uint32_t count = 0;
    NDArrayHandle* arrays = nullptr;
    client::Check(
        MxweaveModelPredict(handle_.get(), inputs.size(), names, inputs.data(), &count, &arrays));
    std::vector<Tensor> outputs = client::Adopt<Tensor>(arrays, count);
    for (const Tensor& output : outputs) client::Check(MXNDArrayWaitToRead(output.handle()));
    return outputs;
  }

  client::Handle handle_;
};

}  // namespace mxnet::predict
