/* Building and inspecting graphs. Symbols share the nodes that they were made from. */
#ifndef MXNET_C_API_SYMBOL_H_
#define MXNET_C_API_SYMBOL_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

int MXSymbolCreateVariable(const char* name, SymbolHandle* out);
int MXSymbolCreateGroup(uint32_t num_symbols, SymbolHandle* symbols, SymbolHandle* out);
/* An operator that has no inputs yet. Until MXSymbolCompose, it can only be copied, freed, and have
 * its name and attributes read and set. */
int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator creator, uint32_t num_param, const char** keys,
                               const char** vals, SymbolHandle* out);
/* Changes `sym`. An operator gets `args` as its inputs, by position if `keys` is null, and a new
 * variable for each that is left. In any other symbol they replace the variables that `keys` name.
 * `name` may be null. */
int MXSymbolCompose(SymbolHandle sym, const char* name, uint32_t num_args, const char** keys,
                    SymbolHandle* args);
/* The operator of a symbol's node, with its attributes and without its inputs. */
int MXGenAtomicSymbolFromSymbol(SymbolHandle sym_handle, SymbolHandle* ret_sym_handle);
/* It shares no node with the original. */
int MXSymbolCopy(SymbolHandle symbol, SymbolHandle* out);
int MXSymbolFree(SymbolHandle symbol);

int MXSymbolCreateFromFile(const char* fname, SymbolHandle* out);
int MXSymbolCreateFromJSON(const char* json, SymbolHandle* out);
int MXSymbolSaveToFile(SymbolHandle symbol, const char* fname);
int MXSymbolSaveToJSON(SymbolHandle symbol, const char** out_json);
int MXSymbolPrint(SymbolHandle symbol, const char** out_str);

/* Where there is none, `*success` is 0 and `*out` is null. */
int MXSymbolGetName(SymbolHandle symbol, const char** out, int* success);
int MXSymbolGetAttr(SymbolHandle symbol, const char* key, const char** out, int* success);
int MXSymbolSetAttr(SymbolHandle symbol, const char* key, const char* value);
/* `*out_size` pairs of a key and a value: for every node, with keys that read NODE$KEY, or for the
 * symbol's own node. */
int MXSymbolListAttr(SymbolHandle symbol, uint32_t* out_size, const char*** out);
int MXSymbolListAttrShallow(SymbolHandle symbol, uint32_t* out_size, const char*** out);

int MXSymbolListArguments(SymbolHandle symbol, uint32_t* out_size, const char*** out_str_array);
int MXSymbolListAuxiliaryStates(SymbolHandle symbol, uint32_t* out_size,
                                const char*** out_str_array);
int MXSymbolListOutputs(SymbolHandle symbol, uint32_t* out_size, const char*** out_str_array);
/* From NNVM's API: the variables in the order that a cached operator takes them. `option` is 0 for
 * all, 1 for the arguments and 2 for the auxiliary states. */
int NNSymbolListInputNames(SymbolHandle symbol, int option, unsigned* out_size,
                           const char*** out_str_array);
int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t* output_count);
int MXSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle* out);
int MXSymbolGetInternals(SymbolHandle symbol, SymbolHandle* out);
int MXSymbolGetChildren(SymbolHandle symbol, SymbolHandle* out);

/* Shape `i` is arg_shape_data[arg_ind_ptr[i]] up to arg_shape_data[arg_ind_ptr[i + 1]]. It is that
 * of the variable `keys[i]`, or of argument `i` if `keys` is null. The results are for the
 * arguments, the outputs and the auxiliary states, and `*complete` says whether all are known.
 * MXSetIsNumpyShape decides how an unknown shape reads. The Partial forms do the same. */
int MXSymbolInferShape(SymbolHandle sym, uint32_t num_args, const char** keys,
                       const uint32_t* arg_ind_ptr, const uint32_t* arg_shape_data,
                       uint32_t* in_shape_size, const uint32_t** in_shape_ndim,
                       const uint32_t*** in_shape_data, uint32_t* out_shape_size,
                       const uint32_t** out_shape_ndim, const uint32_t*** out_shape_data,
                       uint32_t* aux_shape_size, const uint32_t** aux_shape_ndim,
                       const uint32_t*** aux_shape_data, int* complete);
int MXSymbolInferShapeEx(SymbolHandle sym, uint32_t num_args, const char** keys,
                         const uint32_t* arg_ind_ptr, const int* arg_shape_data,
                         uint32_t* in_shape_size, const int** in_shape_ndim,
                         const int*** in_shape_data, uint32_t* out_shape_size,
                         const int** out_shape_ndim, const int*** out_shape_data,
                         uint32_t* aux_shape_size, const int** aux_shape_ndim,
                         const int*** aux_shape_data, int* complete);
int MXSymbolInferShapeEx64(SymbolHandle sym, uint32_t num_args, const char** keys,
                           const int64_t* arg_ind_ptr, const int64_t* arg_shape_data,
                           size_t* in_shape_size, const int** in_shape_ndim,
                           const int64_t*** in_shape_data, size_t* out_shape_size,
                           const int** out_shape_ndim, const int64_t*** out_shape_data,
                           size_t* aux_shape_size, const int** aux_shape_ndim,
                           const int64_t*** aux_shape_data, int* complete);
int MXSymbolInferShapePartialEx(SymbolHandle sym, uint32_t num_args, const char** keys,
                                const uint32_t* arg_ind_ptr, const int* arg_shape_data,
                                uint32_t* in_shape_size, const int** in_shape_ndim,
                                const int*** in_shape_data, uint32_t* out_shape_size,
                                const int** out_shape_ndim, const int*** out_shape_data,
                                uint32_t* aux_shape_size, const int** aux_shape_ndim,
                                const int*** aux_shape_data, int* complete);
int MXSymbolInferShapePartialEx64(SymbolHandle sym, uint32_t num_args, const char** keys,
                                  const int64_t* arg_ind_ptr, const int64_t* arg_shape_data,
                                  size_t* in_shape_size, const int** in_shape_ndim,
                                  const int64_t*** in_shape_data, size_t* out_shape_size,
                                  const int** out_shape_ndim, const int64_t*** out_shape_data,
                                  size_t* aux_shape_size, const int** aux_shape_ndim,
                                  const int64_t*** aux_shape_data, int* complete);
int MXSymbolInferType(SymbolHandle sym, uint32_t num_args, const char** keys,
                      const int* arg_type_data, uint32_t* in_type_size, const int** in_type_data,
                      uint32_t* out_type_size, const int** out_type_data, uint32_t* aux_type_size,
                      const int** aux_type_data, int* complete);
int MXSymbolInferTypePartial(SymbolHandle sym, uint32_t num_args, const char** keys,
                             const int* arg_type_data, uint32_t* in_type_size,
                             const int** in_type_data, uint32_t* out_type_size,
                             const int** out_type_data, uint32_t* aux_type_size,
                             const int** aux_type_data, int* complete);

/* Always fails, as in MXNet. An executor computes gradients. */
int MXSymbolGrad(SymbolHandle sym, uint32_t num_wrt, const char** wrt, SymbolHandle* out);

/* The back ends are "MKLDNN" and "MKLDNN_QUANTIZE". Both functions give a copy, since every graph
 * is optimised when it runs. The second first checks the graph against the inputs that are
 * described, and adds no arrays. */
int MXGenBackendSubgraph(SymbolHandle sym_handle, const char* backend,
                         SymbolHandle* ret_sym_handle);
int MXOptimizeForBackend(
    SymbolHandle sym_handle, const char* backend_name, int dev_type, SymbolHandle* ret_sym_handle,
    mx_uint args_len, NDArrayHandle* in_args_handle, mx_uint aux_len, NDArrayHandle* in_aux_handle,
    mx_uint num_options, const char** keys, const char** vals, uint32_t num_input_shapes,
    const char** input_shape_names, const int64_t* input_shape_data,
    const uint32_t* input_shape_idx, uint32_t num_input_dtypes, const char** input_dtype_names,
    const int* input_dtypes, uint32_t num_input_stypes, const char** input_stype_names,
    const int* input_stypes, bool skip_infer, int* new_args_cnt, NDArrayHandle** new_args_handle,
    char*** new_arg_names_handle, int* new_aux_cnt, NDArrayHandle** new_aux_handle,
    char*** new_aux_names_handle);

MXNET_END_C

#endif /* MXNET_C_API_SYMBOL_H_ */
