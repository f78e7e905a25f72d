// What follows for a symbol's arrays from what is known of some.
#include <array>

#include "c_api/arguments.h"
#include "c_api/results.h"
#include "executor/graph/graph_inference.h"
#include "executor/graph/strangers.h"
#include "mxnet/c_api/symbol.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

// A value for each variable, from values by name or, without keys, for the first few arguments.
template <class Value>
std::vector<Value> ForEachVariable(const Symbol& symbol, const char** keys,
                                   const std::vector<Value>& values, const Value& unknown) {
  const std::vector<std::string> names = symbol.ListInputs();
  std::vector<Value> known(names.size(), unknown);
  if (keys == nullptr) {
    const std::vector<bool> is_state = symbol.AuxiliaryMask();
    size_t used = 0;
    for (size_t i = 0; i < names.size() && used < values.size(); ++i) {
      if (!is_state[i]) known[i] = values[used++];
    }
    Require(used == values.size(), "got ", values.size(), " values; the symbol has ", used,
            " arguments");
    return known;
  }
  const auto named = ByName(keys, values, [](const Value& value) { return value; }, "keys");
  if (const auto strangers = Strangers(named, names); !strangers.empty()) {
    Fail("there is no input '", strangers[0], "'; the symbol has ", Join(names));
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (const auto found = named.find(names[i]); found != named.end()) known[i] = found->second;
  }
  return known;
}

// The values of the arguments, the outputs and the auxiliary states.
template <class Value>
std::array<std::vector<Value>, 3> InThreeLists(const Symbol& symbol, const Inferred<Value>& all) {
  std::array<std::vector<Value>, 3> lists = {{{}, all.outputs, {}}};
  const std::vector<bool> is_state = symbol.AuxiliaryMask();
  for (size_t i = 0; i < is_state.size(); ++i) lists[is_state[i] ? 2 : 0].push_back(all.inputs[i]);
  return lists;
}

template <class Count, class Rank, class Size>
struct ShapesOut {
  Count* count;
  const Rank** ranks;
  const Size*** sizes;

  void Give(const std::vector<Shape>& shapes) const {
    auto& kept_ranks = Keep(std::vector<Rank>());
    auto& kept_sizes = Keep(std::vector<const Size*>());
    for (const Shape& shape : shapes) {
      kept_ranks.push_back(std::is_signed_v<Rank> ? RankToGive(shape) : std::max(shape.rank(), 0));
      kept_sizes.push_back(Keep(SizesToGive<Size>(shape)).data());
    }
    *count = shapes.size();
    *ranks = kept_ranks.data();
    *sizes = kept_sizes.data();
  }
};

template <class Count, class Rank, class Size>
void GiveShapes(const Symbol& symbol, const char** keys, const std::vector<Dims>& given,
                const std::array<ShapesOut<Count, Rank, Size>, 3>& outs, int* complete) {
  MXNET_NOT_NULL(complete);
  for (const auto& out : outs) {
    RequireArgument(out.count != nullptr && out.ranks != nullptr && out.sizes != nullptr,
                    "a pointer for the results is null");
  }
  std::vector<Shape> shapes;
  std::ranges::transform(given, std::back_inserter(shapes), PartialShapeOf);
  const Inferred<Shape> all =
      InferShapes(symbol.outputs(), ForEachVariable(symbol, keys, shapes, Shape()));
  const auto lists = InThreeLists(symbol, all);
  for (size_t i = 0; i < lists.size(); ++i) outs[i].Give(lists[i]);
  *complete = std::ranges::all_of(all.inputs, &Shape::known) &&
              std::ranges::all_of(all.outputs, &Shape::known);
}

DType PartialTypeOf(int code) { return code == -1 ? DType::kUnknown : DTypeOf(code); }

Symbol ForBackend(SymbolHandle handle, const char* backend) {
  MXNET_NOT_NULL(backend);
  const std::string_view name = backend;
  Require(name == "MKLDNN" || name == "MKLDNN_QUANTIZE", "there is no backend '", name,
          "'; expected MKLDNN or MKLDNN_QUANTIZE");
  return SymbolOf(handle).Compose();
}

// Throws on a conflict. The arrays, where there are any, have the last word.
void CheckAgainst(const Symbol& symbol, const std::map<std::string, Shape>& shapes,
                  const std::map<std::string, DType>& dtypes,
                  const std::array<NDArrays, 2>& arguments_and_states) {
  const std::vector<std::string> names = symbol.ListInputs();
  const std::vector<bool> is_state = symbol.AuxiliaryMask();
  std::vector<Shape> known_shapes;
  std::vector<DType> known_types;
  std::array<size_t, 2> used = {};
  for (size_t i = 0; i < names.size(); ++i) {
    const NDArrays& arrays = arguments_and_states[is_state[i]];
    const size_t position = used[is_state[i]]++;
    ArraySpec spec;
    if (shapes.contains(names[i])) spec.shape = shapes.at(names[i]);
    if (dtypes.contains(names[i])) spec.dtype = dtypes.at(names[i]);
    if (position < arrays.size() && arrays[position]) spec = arrays[position].spec();
    known_shapes.push_back(spec.shape);
    known_types.push_back(spec.dtype);
  }
  InferShapes(symbol.outputs(), known_shapes);
  InferTypes(symbol.outputs(), known_types);
}

}  // namespace

int MXSymbolInferShape(SymbolHandle sym, uint32_t num_args, const char** keys,
                       const uint32_t* arg_ind_ptr, const uint32_t* arg_shape_data,
                       uint32_t* in_shape_size, const uint32_t** in_shape_ndim,
                       const uint32_t*** in_shape_data, uint32_t* out_shape_size,
                       const uint32_t** out_shape_ndim, const uint32_t*** out_shape_data,
                       uint32_t* aux_shape_size, const uint32_t** aux_shape_ndim,
                       const uint32_t*** aux_shape_data, int* complete) {
  return Guard([&] {
    GiveShapes<uint32_t, uint32_t, uint32_t>(SymbolOf(sym), keys,
                                             PackedDimsOf(arg_ind_ptr, arg_shape_data, num_args),
                                             {{{in_shape_size, in_shape_ndim, in_shape_data},
                                               {out_shape_size, out_shape_ndim, out_shape_data},
                                               {aux_shape_size, aux_shape_ndim, aux_shape_data}}},
                                             complete);
  });
}

int MXSymbolInferShapeEx(SymbolHandle sym, uint32_t num_args, const char** keys,
                         const uint32_t* arg_ind_ptr, const int* arg_shape_data,
                         uint32_t* in_shape_size, const int** in_shape_ndim,
                         const int*** in_shape_data, uint32_t* out_shape_size,
                         const int** out_shape_ndim, const int*** out_shape_data,
                         uint32_t* aux_shape_size, const int** aux_shape_ndim,
                         const int*** aux_shape_data, int* complete) {
  return Guard([&] {
    GiveShapes<uint32_t, int, int>(SymbolOf(sym), keys,
                                   PackedDimsOf(arg_ind_ptr, arg_shape_data, num_args),
                                   {{{in_shape_size, in_shape_ndim, in_shape_data},
                                     {out_shape_size, out_shape_ndim, out_shape_data},
                                     {aux_shape_size, aux_shape_ndim, aux_shape_data}}},
                                   complete);
  });
}

int MXSymbolInferShapeEx64(SymbolHandle sym, uint32_t num_args, const char** keys,
                           const int64_t* arg_ind_ptr, const int64_t* arg_shape_data,
                           size_t* in_shape_size, const int** in_shape_ndim,
                           const int64_t*** in_shape_data, size_t* out_shape_size,
                           const int** out_shape_ndim, const int64_t*** out_shape_data,
                           size_t* aux_shape_size, const int** aux_shape_ndim,
                           const int64_t*** aux_shape_data, int* complete) {
  return Guard([&] {
    GiveShapes<size_t, int, int64_t>(SymbolOf(sym), keys,
                                     PackedDimsOf(arg_ind_ptr, arg_shape_data, num_args),
                                     {{{in_shape_size, in_shape_ndim, in_shape_data},
                                       {out_shape_size, out_shape_ndim, out_shape_data},
                                       {aux_shape_size, aux_shape_ndim, aux_shape_data}}},
                                     complete);
  });
}

int MXSymbolInferShapePartialEx(SymbolHandle sym, uint32_t num_args, const char** keys,
                                const uint32_t* arg_ind_ptr, const int* arg_shape_data,
                                uint32_t* in_shape_size, const int** in_shape_ndim,
                                const int*** in_shape_data, uint32_t* out_shape_size,
                                const int** out_shape_ndim, const int*** out_shape_data,
                                uint32_t* aux_shape_size, const int** aux_shape_ndim,
                                const int*** aux_shape_data, int* complete) {
  return MXSymbolInferShapeEx(sym, num_args, keys, arg_ind_ptr, arg_shape_data, in_shape_size,
                              in_shape_ndim, in_shape_data, out_shape_size, out_shape_ndim,
                              out_shape_data, aux_shape_size, aux_shape_ndim, aux_shape_data,
                              complete);
}

int MXSymbolInferShapePartialEx64(SymbolHandle sym, uint32_t num_args, const char** keys,
                                  const int64_t* arg_ind_ptr, const int64_t* arg_shape_data,
                                  size_t* in_shape_size, const int** in_shape_ndim,
                                  const int64_t*** in_shape_data, size_t* out_shape_size,
                                  const int** out_shape_ndim, const int64_t*** out_shape_data,
                                  size_t* aux_shape_size, const int** aux_shape_ndim,
                                  const int64_t*** aux_shape_data, int* complete) {
  return MXSymbolInferShapeEx64(sym, num_args, keys, arg_ind_ptr, arg_shape_data, in_shape_size,
                                in_shape_ndim, in_shape_data, out_shape_size, out_shape_ndim,
                                out_shape_data, aux_shape_size, aux_shape_ndim, aux_shape_data,
                                complete);
}

int MXSymbolInferType(SymbolHandle sym, uint32_t num_args, const char** keys,
                      const int* arg_type_data, uint32_t* in_type_size, const int** in_type_data,
                      uint32_t* out_type_size, const int** out_type_data, uint32_t* aux_type_size,
                      const int** aux_type_data, int* complete) {
  return Guard([&] {
    MXNET_NOT_NULL(in_type_size, in_type_data, out_type_size, out_type_data, aux_type_size,
                   aux_type_data, complete);
    const Symbol& symbol = SymbolOf(sym);
    std::vector<DType> given;
    std::ranges::transform(ListOf(arg_type_data, num_args, "arg_type_data"),
                           std::back_inserter(given), PartialTypeOf);
    const auto lists = InThreeLists(
        symbol,
        InferTypes(symbol.outputs(), ForEachVariable(symbol, keys, given, DType::kUnknown)));
    *complete = 1;
    const auto give = [&](const std::vector<DType>& dtypes, uint32_t* size, const int** data) {
      std::vector<int>& codes = Keep(std::vector<int>());
      for (const DType dtype : dtypes) codes.push_back(static_cast<int>(dtype));
      if (std::ranges::count(dtypes, DType::kUnknown) > 0) *complete = 0;
      *size = codes.size();
      *data = codes.data();
    };
    give(lists[0], in_type_size, in_type_data);
    give(lists[1], out_type_size, out_type_data);
    give(lists[2], aux_type_size, aux_type_data);
  });
}

int MXSymbolInferTypePartial(SymbolHandle sym, uint32_t num_args, const char** keys,
                             const int* arg_type_data, uint32_t* in_type_size,
                             const int** in_type_data, uint32_t* out_type_size,
                             const int** out_type_data, uint32_t* aux_type_size,
                             const int** aux_type_data, int* complete) {
  return MXSymbolInferType(sym, num_args, keys, arg_type_data, in_type_size, in_type_data,
                           out_type_size, out_type_data, aux_type_size, aux_type_data, complete);
}

int MXGenBackendSubgraph(SymbolHandle sym_handle, const char* backend,
                         SymbolHandle* ret_sym_handle) {
  return Guard([&] {
    MXNET_NOT_NULL(ret_sym_handle);
    *ret_sym_handle = NewHandle(ForBackend(sym_handle, backend));
  });
}

int MXOptimizeForBackend(
    SymbolHandle sym_handle, const char* backend_name, int dev_type, SymbolHandle* ret_sym_handle,
    mx_uint args_len, NDArrayHandle* in_args_handle, mx_uint aux_len, NDArrayHandle* in_aux_handle,
    mx_uint num_options, const char** keys, const char** vals, uint32_t num_input_shapes,
    const char** input_shape_names, const int64_t* input_shape_data,
    const uint32_t* input_shape_idx, uint32_t num_input_dtypes, const char** input_dtype_names,
    const int* input_dtypes, uint32_t num_input_stypes, const char** input_stype_names,
    const int* input_stypes, bool skip_infer, int* new_args_cnt, NDArrayHandle** new_args_handle,
    char*** new_arg_names_handle, int* new_aux_cnt, NDArrayHandle** new_aux_handle,
    char*** new_aux_names_handle) {
  return Guard([&] {
    MXNET_NOT_NULL(ret_sym_handle, new_args_cnt, new_args_handle, new_arg_names_handle, new_aux_cnt,
                   new_aux_handle, new_aux_names_handle);
    ListOf(in_args_handle, args_len, "in_args_handle");
    ListOf(in_aux_handle, aux_len, "in_aux_handle");
    Symbol symbol = ForBackend(sym_handle, backend_name);
    Context::FromCodes(dev_type, 0);
    for (const Attr& option : AttrsOf(keys, vals, num_options)) {
      Fail("the backend '", backend_name, "' has no option '", option.key, "'");
    }
    ByName(input_stype_names, ListOf(input_stypes, num_input_stypes, "input_stypes"), StorageTypeOf,
           "input_stype_names");
    if (!skip_infer) {
      CheckAgainst(
          symbol,
          ByName(input_shape_names,
                 PackedDimsOf(input_shape_idx, input_shape_data, num_input_shapes), PartialShapeOf,
                 "input_shape_names"),
          ByName(input_dtype_names, ListOf(input_dtypes, num_input_dtypes, "input_dtypes"),
                 PartialTypeOf, "input_dtype_names"),
          {OptionalArraysOf(in_args_handle, args_len), OptionalArraysOf(in_aux_handle, aux_len)});
    }
    *ret_sym_handle = NewHandle(std::move(symbol));
    *new_args_cnt = *new_aux_cnt = 0;
    *new_args_handle = *new_aux_handle = nullptr;
    *new_arg_names_handle = *new_aux_names_handle = nullptr;
  });
}
