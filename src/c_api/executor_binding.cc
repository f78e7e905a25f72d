// The ways to make an executor.
#include "c_api/arguments.h"
#include "c_api/results.h"
#include "executor/binding.h"
#include "imperative/grad_req.h"
#include "mxnet/c_api/executor.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

Devices DevicesOf(int dev_type, int dev_id, uint32_t num_groups, const char** names,
                  const int* dev_types, const int* dev_ids) {
  const std::span<const int> types = ListOf(dev_types, num_groups, "the groups' device types");
  const std::span<const int> ids = ListOf(dev_ids, num_groups, "the groups' device ids");
  std::vector<Context> contexts;
  contexts.reserve(num_groups);
  for (uint32_t i = 0; i < num_groups; ++i) contexts.push_back(ContextOf(types[i], ids[i]));
  const auto same = [](Context context) { return context; };
  return {ContextOf(dev_type, dev_id), ByName(names, contexts, same, "the groups' names")};
}

void Bind(SymbolHandle symbol_handle, Devices devices, uint32_t len, NDArrayHandle* in_args,
          NDArrayHandle* arg_grad_store, uint32_t* grad_req_type, uint32_t aux_states_len,
          NDArrayHandle* aux_states, ExecutorHandle* out) {
  MXNET_NOT_NULL(symbol_handle, out);
  BoundArrays arrays = {ArraysOf(in_args, len, "in_args"), OptionalArraysOf(arg_grad_store, len),
                        std::vector(len, GradReq::kNull),
                        ArraysOf(aux_states, aux_states_len, "aux_states")};
  for (uint32_t i = 0; i < len; ++i) {
    // Callers leave the request unset where there is no array for it.
    if (!arrays.grads[i]) continue;
    MXNET_NOT_NULL(grad_req_type);
    arrays.grad_reqs[i] = GradReqOf(grad_req_type[i]);
    if (arrays.grad_reqs[i] == GradReq::kNull)
      arrays.grads[i] = {};  // Reshaping gives none for it.
  }
  *out = NewHandle(BoundGraph(SymbolOf(symbol_handle), std::move(devices), std::move(arrays)));
}

template <class Size>
ByInput<Shape> ShapesOf(uint32_t count, const char** names, const Size* sizes,
                        const uint32_t* starts) {
  return ByName(names, PackedDimsOf(starts, sizes, count), PartialShapeOf,
                "provided_arg_shape_names");
}

// Dtypes or storage types, where -1 is unknown.
template <class Kind>
ByInput<Kind> KindsOf(uint32_t count, const char** names, const int* codes, Kind (*convert)(int),
                      std::string_view prefix) {
  const auto kind_of = [&](int code) { return code == -1 ? Kind::kUnknown : convert(code); };
  return ByName(names, ListOf(codes, count, Text(prefix, "s")), kind_of, Text(prefix, "_names"));
}

std::vector<GradReq> GradReqsOf(const Symbol& symbol, uint32_t count, const char** names,
                                const char** types) {
  const std::vector<std::string> args = symbol.ListArguments();
  const bool is_one_for_all = count == 0 && names == nullptr && types != nullptr;
  const std::vector<std::string> texts =
      StringsOf(types, is_one_for_all ? 1 : count, "provided_grad_req_types");
  std::vector<GradReq> reqs;
  if (is_one_for_all) {
    reqs.assign(args.size(), ParseGradReq(texts[0]));
  } else if (names == nullptr && count > 0) {
    for (const std::string& text : texts) reqs.push_back(ParseGradReq(text));
  } else {
    const ByInput<GradReq> named = ByName(names, texts, ParseGradReq, "provided_grad_req_names");
    for (const std::string& arg : args) {
      reqs.push_back(named.contains(arg) ? named.at(arg) : GradReq::kNull);
    }
  }
  return reqs;
}

// Where a new executor and its arrays go. Make it first, since it refuses null places.
class ExecutorResults {
 public:
  ExecutorResults(uint32_t* num_in_args, NDArrayHandle** in_args, NDArrayHandle** arg_grads,
                  uint32_t* num_aux_states, NDArrayHandle** aux_states, ExecutorHandle* out)
      : num_in_args_(num_in_args),
        in_args_(in_args),
        arg_grads_(arg_grads),
        num_aux_states_(num_aux_states),
        aux_states_(aux_states),
        out_(out) {
    MXNET_NOT_NULL(num_in_args, in_args, arg_grads, num_aux_states, aux_states, out);
  }

  // Gives everything, or throws and gives nothing.
  void Give(BoundGraph graph) const {
    HandleList& args = Keep(HandleList(graph.arrays().args));
    HandleList& grads = Keep(HandleList(graph.arrays().grads));
    HandleList& states = Keep(HandleList(graph.arrays().aux_states));
    *out_ = NewHandle(std::move(graph));
    *num_in_args_ = args.size();
    *in_args_ = args.Give();
    *arg_grads_ = grads.Give();
    *num_aux_states_ = states.size();
    *aux_states_ = states.Give();
  }

 private:
  uint32_t* num_in_args_;
  NDArrayHandle** in_args_;
  NDArrayHandle** arg_grads_;
  uint32_t* num_aux_states_;
  NDArrayHandle** aux_states_;
  ExecutorHandle* out_;
};

// The caller's shared buffer, before and after.
struct BufferLists {
  int* length;
  const char** names;
  NDArrayHandle* handles;
  const char*** updated_names;
  NDArrayHandle** updated_handles;

  bool exists() const { return length != nullptr && *length != -1; }
};

void BindWithBuffer(const Symbol& symbol, SimpleBindRequest request, const BufferLists& lists,
                    const ExecutorResults& results) {
  RequireArgument(lists.updated_names != nullptr, "updated_shared_buffer_name_list is null");
  RequireArgument(lists.updated_handles != nullptr, "updated_shared_buffer_handle_list is null");
  const auto same = [](const NDArray& array) { return array; };
  SharedBuffer buffer =
      ByName(lists.names, ArraysOf(lists.handles, *lists.length, "shared_buffer_handle_list"), same,
             "shared_buffer_name_list");
  request.buffer = &buffer;
  SimplyBound bound = SimpleBind(symbol, request);
  for (const auto& [key, array] : bound.added) buffer[key] = array;

  std::vector<std::string> keys;
  NDArrays arrays;
  for (const auto& [key, array] : buffer) {
    keys.push_back(key);
    arrays.push_back(array);
  }
  StringList& names = Keep(StringList(std::move(keys)));
  HandleList& handles = Keep(HandleList(arrays));
  results.Give(std::move(bound.graph));
  *lists.length = static_cast<int>(names.size());
  *lists.updated_names = names.data();
  *lists.updated_handles = handles.Give();
}

// Both forms of MXExecutorSimpleBindEx, which differ only in the type of a size.
template <class Size>
int BindSimply(const char* function, SymbolHandle symbol_handle, int dev_type, int dev_id,
               uint32_t num_groups, const char** group_names, const int* group_dev_types,
               const int* group_dev_ids, uint32_t num_reqs, const char** req_names,
               const char** reqs, uint32_t num_shapes, const char** shape_names, const Size* sizes,
               const uint32_t* shape_starts, uint32_t num_dtypes, const char** dtype_names,
               const int* dtypes, uint32_t num_stypes, const char** stype_names, const int* stypes,
               uint32_t num_shared_names, const char** shared_names, const BufferLists& buffer,
               uint32_t* num_in_args, NDArrayHandle** in_args, NDArrayHandle** arg_grads,
               uint32_t* num_aux_states, NDArrayHandle** aux_states, ExecutorHandle shared_exec,
               ExecutorHandle* out) {
  const auto body = [&] {
    MXNET_NOT_NULL(symbol_handle);
    const ExecutorResults results(num_in_args, in_args, arg_grads, num_aux_states, aux_states, out);
    const Symbol& symbol = SymbolOf(symbol_handle);
    const std::vector<std::string> shared =
        StringsOf(shared_names, num_shared_names, "shared_arg_name_list");
    const SimpleBindRequest request = {
        .devices =
            DevicesOf(dev_type, dev_id, num_groups, group_names, group_dev_types, group_dev_ids),
        .grad_reqs = GradReqsOf(symbol, num_reqs, req_names, reqs),
        .shapes = ShapesOf(num_shapes, shape_names, sizes, shape_starts),
        .dtypes = KindsOf(num_dtypes, dtype_names, dtypes, DTypeOf, "provided_arg_dtype"),
        .stypes = KindsOf(num_stypes, stype_names, stypes, StorageTypeOf, "provided_arg_stype"),
        .shared_graph = static_cast<const BoundGraph*>(shared_exec),
        .shared_names = {shared.begin(), shared.end()}};
    if (buffer.exists()) {
      BindWithBuffer(symbol, request, buffer, results);
    } else {
      results.Give(SimpleBind(symbol, request).graph);
    }
  };
  return Guard(body, function);
}

}  // namespace

int MXExecutorBind(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t len,
                   NDArrayHandle* in_args, NDArrayHandle* arg_grad_store, uint32_t* grad_req_type,
                   uint32_t aux_states_len, NDArrayHandle* aux_states, ExecutorHandle* out) {
  return Guard([&] {
    Bind(symbol_handle, {ContextOf(dev_type, dev_id)}, len, in_args, arg_grad_store, grad_req_type,
         aux_states_len, aux_states, out);
  });
}

int MXExecutorBindX(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_map_keys,
                    const char** map_keys, const int* map_dev_types, const int* map_dev_ids,
                    uint32_t len, NDArrayHandle* in_args, NDArrayHandle* arg_grad_store,
                    uint32_t* grad_req_type, uint32_t aux_states_len, NDArrayHandle* aux_states,
                    ExecutorHandle* out) {
  return Guard([&] {
    Bind(symbol_handle,
         DevicesOf(dev_type, dev_id, num_map_keys, map_keys, map_dev_types, map_dev_ids), len,
         in_args, arg_grad_store, grad_req_type, aux_states_len, aux_states, out);
  });
}

// The shared executor asks to share working memory, which all executors do through one pool.
int MXExecutorBindEX(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_map_keys,
                     const char** map_keys, const int* map_dev_types, const int* map_dev_ids,
                     uint32_t len, NDArrayHandle* in_args, NDArrayHandle* arg_grad_store,
                     uint32_t* grad_req_type, uint32_t aux_states_len, NDArrayHandle* aux_states,
                     ExecutorHandle /*shared_exec*/, ExecutorHandle* out) {
  return Guard([&] {
    Bind(symbol_handle,
         DevicesOf(dev_type, dev_id, num_map_keys, map_keys, map_dev_types, map_dev_ids), len,
         in_args, arg_grad_store, grad_req_type, aux_states_len, aux_states, out);
  });
}

int MXExecutorSimpleBindEx(
    SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_g2c_keys,
    const char** g2c_keys, const int* g2c_dev_types, const int* g2c_dev_ids,
    uint32_t provided_grad_req_list_len, const char** provided_grad_req_names,
    const char** provided_grad_req_types, uint32_t num_provided_arg_shapes,
    const char** provided_arg_shape_names, const int* provided_arg_shape_data,
    const uint32_t* provided_arg_shape_idx, uint32_t num_provided_arg_dtypes,
    const char** provided_arg_dtype_names, const int* provided_arg_dtypes,
    uint32_t num_provided_arg_stypes, const char** provided_arg_stype_names,
    const int* provided_arg_stypes, uint32_t num_shared_arg_names,
    const char** shared_arg_name_list, int* shared_buffer_len, const char** shared_buffer_name_list,
    NDArrayHandle* shared_buffer_handle_list, const char*** updated_shared_buffer_name_list,
    NDArrayHandle** updated_shared_buffer_handle_list, uint32_t* num_in_args,
    NDArrayHandle** in_args, NDArrayHandle** arg_grads, uint32_t* num_aux_states,
    NDArrayHandle** aux_states, ExecutorHandle shared_exec_handle, ExecutorHandle* out) {
  return BindSimply(
      __func__, symbol_handle, dev_type, dev_id, num_g2c_keys, g2c_keys, g2c_dev_types, g2c_dev_ids,
      provided_grad_req_list_len, provided_grad_req_names, provided_grad_req_types,
      num_provided_arg_shapes, provided_arg_shape_names, provided_arg_shape_data,
      provided_arg_shape_idx, num_provided_arg_dtypes, provided_arg_dtype_names,
      provided_arg_dtypes, num_provided_arg_stypes, provided_arg_stype_names, provided_arg_stypes,
      num_shared_arg_names, shared_arg_name_list,
      {shared_buffer_len, shared_buffer_name_list, shared_buffer_handle_list,
       updated_shared_buffer_name_list, updated_shared_buffer_handle_list},
      num_in_args, in_args, arg_grads, num_aux_states, aux_states, shared_exec_handle, out);
}

int MXExecutorSimpleBindEx64(
    SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_g2c_keys,
    const char** g2c_keys, const int* g2c_dev_types, const int* g2c_dev_ids,
    uint32_t provided_grad_req_list_len, const char** provided_grad_req_names,
    const char** provided_grad_req_types, uint32_t num_provided_arg_shapes,
    const char** provided_arg_shape_names, const int64_t* provided_arg_shape_data,
    const uint32_t* provided_arg_shape_idx, uint32_t num_provided_arg_dtypes,
    const char** provided_arg_dtype_names, const int* provided_arg_dtypes,
    uint32_t num_provided_arg_stypes, const char** provided_arg_stype_names,
    const int* provided_arg_stypes, uint32_t num_shared_arg_names,
    const char** shared_arg_name_list, int* shared_buffer_len, const char** shared_buffer_name_list,
    NDArrayHandle* shared_buffer_handle_list, const char*** updated_shared_buffer_name_list,
    NDArrayHandle** updated_shared_buffer_handle_list, uint32_t* num_in_args,
    NDArrayHandle** in_args, NDArrayHandle** arg_grads, uint32_t* num_aux_states,
    NDArrayHandle** aux_states, ExecutorHandle shared_exec_handle, ExecutorHandle* out) {
  return BindSimply(
      __func__, symbol_handle, dev_type, dev_id, num_g2c_keys, g2c_keys, g2c_dev_types, g2c_dev_ids,
      provided_grad_req_list_len, provided_grad_req_names, provided_grad_req_types,
      num_provided_arg_shapes, provided_arg_shape_names, provided_arg_shape_data,
      provided_arg_shape_idx, num_provided_arg_dtypes, provided_arg_dtype_names,
      provided_arg_dtypes, num_provided_arg_stypes, provided_arg_stype_names, provided_arg_stypes,
      num_shared_arg_names, shared_arg_name_list,
      {shared_buffer_len, shared_buffer_name_list, shared_buffer_handle_list,
       updated_shared_buffer_name_list, updated_shared_buffer_handle_list},
      num_in_args, in_args, arg_grads, num_aux_states, aux_states, shared_exec_handle, out);
}

int MXExecutorReshapeEx(int partial_shaping, int allow_up_sizing, int dev_type, int dev_id,
                        uint32_t num_map_keys, const char** map_keys, const int* map_dev_types,
                        const int* map_dev_ids, uint32_t num_provided_arg_shapes,
                        const char** provided_arg_shape_names, const int* provided_arg_shape_data,
                        const uint32_t* provided_arg_shape_idx, uint32_t* num_in_args,
                        NDArrayHandle** in_args, NDArrayHandle** arg_grads,
                        uint32_t* num_aux_states, NDArrayHandle** aux_states,
                        ExecutorHandle shared_exec, ExecutorHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(shared_exec);
    const ExecutorResults results(num_in_args, in_args, arg_grads, num_aux_states, aux_states, out);
    results.Give(
        Reshape(*static_cast<const BoundGraph*>(shared_exec),
                {DevicesOf(dev_type, dev_id, num_map_keys, map_keys, map_dev_types, map_dev_ids),
                 ShapesOf(num_provided_arg_shapes, provided_arg_shape_names,
                          provided_arg_shape_data, provided_arg_shape_idx),
                 partial_shaping != 0, allow_up_sizing != 0}));
  });
}
