// The functions of c_predict_api.h.
#include "c_api/arguments.h"
#include "c_api/callbacks.h"
#include "c_api/host_copies.h"
#include "c_api/model.h"
#include "c_api/predictor.h"
#include "c_api/results.h"
#include "imperative/invoke.h"
#include "mxnet/c_predict_api.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

std::map<std::string, Shape> ShapesOf(uint32_t count, const char** keys, const uint32_t* starts,
                                      const uint32_t* sizes) {
  return ByName(keys, PackedDimsOf(starts, sizes, count), PartialShapeOf, "input_keys");
}

Predictor& PredictorOf(PredictorHandle handle) {
  MXNET_NOT_NULL(handle);
  return *static_cast<Predictor*>(handle);
}

void Forward(PredictorHandle handle) {
  const InUse in_use(handle);
  PredictorOf(handle).Forward();
}

struct ListItem {
  std::string name;
  std::vector<uint32_t> sizes;
  std::vector<float> values;
};

using List = std::vector<ListItem>;

ListItem ItemOf(std::string name, const NDArray& array) {
  if (!array) return {std::move(name)};
  ListItem item = {std::move(name), SizesToGive<uint32_t>(array.shape()),
                   std::vector<float>(array.size())};
  const NDArray dense = InStorage(array, StorageType::kDense);
  CopyToHost(CopyInto(dense, NDArray({array.shape(), DType::kFloat32}, Context())),
             item.values.data(), item.values.size(), item.name);
  return item;
}

}  // namespace

int MXPredCreate(const char* symbol_json_str, const void* param_bytes, int param_size, int dev_type,
                 int dev_id, uint32_t num_input_nodes, const char** input_keys,
                 const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                 PredictorHandle* out) {
  return MXPredCreateEx(symbol_json_str, param_bytes, param_size, dev_type, dev_id, num_input_nodes,
                        input_keys, input_shape_indptr, input_shape_data, 0, nullptr, nullptr, out);
}

int MXPredCreateEx(const char* symbol_json_str, const void* param_bytes, int param_size,
                   int dev_type, int dev_id, uint32_t num_input_nodes, const char** input_keys,
                   const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                   uint32_t num_provided_arg_dtypes, const char** provided_arg_dtype_names,
                   const int* provided_arg_dtypes, PredictorHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(symbol_json_str, out);
    *out = NewHandle(Predictor(
        ModelFromMemory(symbol_json_str, param_bytes, param_size, ContextOf(dev_type, dev_id), {}),
        ShapesOf(num_input_nodes, input_keys, input_shape_indptr, input_shape_data),
        ByName(provided_arg_dtype_names,
               ListOf(provided_arg_dtypes, num_provided_arg_dtypes, "provided_arg_dtypes"), DTypeOf,
               "provided_arg_dtype_names")));
  });
}

int MXPredCreatePartialOut(const char* symbol_json_str, const void* param_bytes, int param_size,
                           int dev_type, int dev_id, uint32_t num_input_nodes,
                           const char** input_keys, const uint32_t* input_shape_indptr,
                           const uint32_t* input_shape_data, uint32_t num_output_nodes,
                           const char** output_keys, PredictorHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(symbol_json_str, out);
    *out = NewHandle(Predictor(
        ModelFromMemory(symbol_json_str, param_bytes, param_size, ContextOf(dev_type, dev_id),
                        StringsOf(output_keys, num_output_nodes, "output_keys")),
        ShapesOf(num_input_nodes, input_keys, input_shape_indptr, input_shape_data), {}));
  });
}

int MXPredCreateMultiThread(const char* symbol_json_str, const void* param_bytes, int param_size,
                            int dev_type, int dev_id, uint32_t num_input_nodes,
                            const char** input_keys, const uint32_t* input_shape_indptr,
                            const uint32_t* input_shape_data, int num_threads,
                            PredictorHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(symbol_json_str, out);
    RequireArgument(num_threads > 0, "num_threads is ", num_threads, "; expected 1 or more");
    const auto model =
        ModelFromMemory(symbol_json_str, param_bytes, param_size, ContextOf(dev_type, dev_id), {});
    const auto shapes = ShapesOf(num_input_nodes, input_keys, input_shape_indptr, input_shape_data);
    std::vector<std::unique_ptr<Predictor>> predictors(num_threads);
    for (auto& each : predictors) each = std::make_unique<Predictor>(Predictor(model, shapes, {}));
    for (int i = 0; i < num_threads; ++i) out[i] = predictors[i].release();
  });
}

int MXPredReshape(uint32_t num_input_nodes, const char** input_keys,
                  const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                  PredictorHandle handle, PredictorHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    *out = NewHandle(PredictorOf(handle).Reshaped(
        ShapesOf(num_input_nodes, input_keys, input_shape_indptr, input_shape_data)));
  });
}

int MXPredFree(PredictorHandle handle) { return InUse::Free<Predictor>(handle); }

int MXPredGetOutputShape(PredictorHandle handle, uint32_t index, uint32_t** shape_data,
                         uint32_t* shape_ndim) {
  return Guard([&] {
    MXNET_NOT_NULL(shape_data, shape_ndim);
    const std::span<uint32_t> sizes = PredictorOf(handle).OutputSizes(index);
    *shape_data = sizes.data();
    *shape_ndim = sizes.size();
  });
}

int MXPredGetOutputType(PredictorHandle handle, uint32_t out_index, int* out_dtype) {
  return Guard([&] {
    MXNET_NOT_NULL(out_dtype);
    *out_dtype = static_cast<int>(PredictorOf(handle).OutputType(out_index));
  });
}

int MXPredSetInput(PredictorHandle handle, const char* key, const float* data, uint32_t size) {
  return Guard([&] {
    MXNET_NOT_NULL(key);
    PredictorOf(handle).SetInput(key, data, size);
  });
}

int MXPredForward(PredictorHandle handle) {
  return Guard([&] { Forward(handle); });
}

int MXPredPartialForward(PredictorHandle handle, int step, int* step_left) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, step_left);
    RequireArgument(step >= 0, "step is ", step, "; expected 0 or more");
    if (step == 0) Forward(handle);
    *step_left = 0;
  });
}

int MXPredGetOutput(PredictorHandle handle, uint32_t index, float* data, uint32_t size) {
  return Guard([&] { CopyToHost(PredictorOf(handle).Output(index), data, size, "the output"); });
}

int MXPredSetMonitorCallback(PredictorHandle handle, PredMonitorCallback callback,
                             void* callback_handle, bool monitor_all) {
  return Guard([&] {
    Predictor& predictor = PredictorOf(handle);
    if (callback == nullptr) {
      predictor.StopWatching();
    } else {
      predictor.Watch(WatcherOf(callback, callback_handle), monitor_all);
    }
  });
}

int MXNDListCreate(const char* nd_file_bytes, int nd_file_size, NDListHandle* out,
                   uint32_t* out_length) {
  return Guard([&] {
    MXNET_NOT_NULL(out, out_length);
    const std::span<const char> bytes = ListOf(nd_file_bytes, nd_file_size, "nd_file_bytes");
    ArrayFile file = LoadArraysFromMemory({bytes.data(), bytes.size()});
    file.names.resize(file.arrays.size());
    List list;
    for (size_t i = 0; i < file.arrays.size(); ++i) {
      list.push_back(ItemOf(file.names[i], file.arrays[i]));
    }
    *out_length = list.size();
    *out = NewHandle(std::move(list));
  });
}

int MXNDListGet(NDListHandle handle, uint32_t index, const char** out_key, const float** out_data,
                const uint32_t** out_shape, uint32_t* out_ndim) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out_key, out_data, out_shape, out_ndim);
    const List& list = *static_cast<const List*>(handle);
    RequireArgument(index < list.size(), "there is no array ", index, "; the list has ",
                    list.size());
    const ListItem& item = list[index];
    *out_key = item.name.c_str();
    *out_data = item.values.data();
    *out_shape = item.sizes.data();
    *out_ndim = item.sizes.size();
  });
}

int MXNDListFree(NDListHandle handle) { return FreeHandle<List>(handle); }
