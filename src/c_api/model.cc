#include "c_api/model.h"

#include "c_api/arguments.h"
#include "c_api/callbacks.h"
#include "c_api/results.h"
#include "executor/graph/symbol_json.h"
#include "mxnet/c_api/model.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

struct Model {
  std::shared_ptr<const StoredModel> stored;
  StringList inputs = StringList(stored->input_names());
  StringList outputs = StringList(stored->symbol().ListOutputs());
};

}  // namespace

std::shared_ptr<const StoredModel> mxnet::c_api::ModelFromMemory(
    const char* symbol_json, const void* param_bytes, int64_t param_size, Context context,
    std::span<const std::string> outputs) {
  const auto bytes = ListOf(static_cast<const char*>(param_bytes), param_size, "param_bytes");
  const Symbol symbol = Blame("the symbol's text", [&] { return SymbolFromJson(symbol_json); });
  const ArrayFile parameters = Blame("the parameters", [&] {
    return bytes.empty() ? ArrayFile() : LoadArraysFromMemory({bytes.data(), bytes.size()});
  });
  return std::make_shared<const StoredModel>(symbol, parameters, context, outputs);
}

int MxweaveModelCreate(const char* symbol_json, const void* param_bytes, size_t param_size,
                       int dev_type, int dev_id, uint32_t num_outputs, const char** output_keys,
                       MxweaveModelHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(symbol_json, out);
    *out = NewHandle(
        Model{ModelFromMemory(symbol_json, param_bytes, param_size, ContextOf(dev_type, dev_id),
                              StringsOf(output_keys, num_outputs, "output_keys"))});
  });
}

int MxweaveModelLoad(const char* symbol_file, const char* param_file, int dev_type, int dev_id,
                     uint32_t num_outputs, const char** output_keys, MxweaveModelHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(symbol_file, param_file, out);
    const Symbol symbol = LoadSymbol(symbol_file);
    *out = NewHandle(Model{std::make_shared<const StoredModel>(
        symbol, LoadArrays(param_file), ContextOf(dev_type, dev_id),
        StringsOf(output_keys, num_outputs, "output_keys"))});
  });
}

int MxweaveModelFree(MxweaveModelHandle handle) { return InUse::Free<Model>(handle); }

int MxweaveModelListInputs(MxweaveModelHandle handle, uint32_t* out_size, const char*** out_names) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out_size, out_names);
    static_cast<Model*>(handle)->inputs.Give(out_size, out_names);
  });
}

int MxweaveModelListOutputs(MxweaveModelHandle handle, uint32_t* out_size,
                            const char*** out_names) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out_size, out_names);
    static_cast<Model*>(handle)->outputs.Give(out_size, out_names);
  });
}

int MxweaveModelPredict(MxweaveModelHandle handle, uint32_t num_inputs, const char** keys,
                        NDArrayHandle* inputs, uint32_t* num_outputs, NDArrayHandle** outputs) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, num_outputs, outputs);
    const InUse in_use(handle);
    Model& model = *static_cast<Model*>(handle);
    if (keys == nullptr && num_inputs != model.inputs.size()) {
      Fail("got ", num_inputs, " inputs; the model takes ", model.inputs.size(), " (",
           Join(model.stored->input_names()), ")");
    }
    const StoredModel::Named named = ByName(
        keys != nullptr ? keys : model.inputs.data(), ArraysOf(inputs, num_inputs, "inputs"),
        [](const NDArray& array) { return array; }, "keys");
    HandleList& results = Keep(HandleList(model.stored->Predict(named)));
    *num_outputs = results.size();
    *outputs = results.Give();
  });
}
