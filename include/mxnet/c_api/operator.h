/* The registry of operators, and calling them on arrays. All that describes one lasts for good. */
#ifndef MXNET_C_API_OPERATOR_H_
#define MXNET_C_API_OPERATOR_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

/* Aliases too. */
int MXListAllOpNames(uint32_t* out_size, const char*** out_array);
/* Without aliases. */
int MXSymbolListAtomicSymbolCreators(uint32_t* out_size, AtomicSymbolCreator** out_array);
int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator creator, const char** name);
/* The inputs and then the parameters. A type reads "NDArray-or-Symbol", "NDArray-or-Symbol[]",
 * "int, required" or "{'avg', 'max'}, optional, default='max'"; docs/c.md lists the forms.
 * `key_var_num_args` names the parameter that counts the inputs, or is "". `return_type` may be
 * null. */
int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator creator, const char** name,
                                const char** description, uint32_t* num_args,
                                const char*** arg_names, const char*** arg_type_infos,
                                const char*** arg_descriptions, const char** key_var_num_args,
                                const char** return_type MXNET_DEFAULT(nullptr));

/* The two functions of NNVM's API that MXNet's clients use to find an operator by any name. */
typedef void* OpHandle;
int NNListAllOpNames(unsigned* out_size, const char*** out_array);
int NNGetOpHandle(const char* op_name, OpHandle* op_out);

/* If `*outputs` is null, the call makes the outputs and gives a list of them. Otherwise it writes
 * into those `*num_outputs` arrays, and the list that it last gave lasts on, so a loop may pass
 * that back. A parameter that counts the inputs may be left out. */
int MXImperativeInvoke(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle* inputs,
                       int* num_outputs, NDArrayHandle** outputs, int num_params,
                       const char** param_keys, const char** param_vals);
int MXImperativeInvokeEx(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle* inputs,
                         int* num_outputs, NDArrayHandle** outputs, int num_params,
                         const char** param_keys, const char** param_vals, const int** out_stypes);

/* The few functions that came before operators. Each reads `use_vars` and writes `mutate_vars`. */
int MXListFunctions(uint32_t* out_size, FunctionHandle** out_array);
/* `*out` is null if there is none of that name. */
int MXGetFunction(const char* name, FunctionHandle* out);
int MXFuncGetInfo(FunctionHandle fun, const char** name, const char** description,
                  uint32_t* num_args, const char*** arg_names, const char*** arg_type_infos,
                  const char*** arg_descriptions, const char** return_type MXNET_DEFAULT(nullptr));
/* In the mask, 1 says that arrays come before scalars, and 4 that a target may lack values. */
int MXFuncDescribe(FunctionHandle fun, uint32_t* num_use_vars, uint32_t* num_scalars,
                   uint32_t* num_mutate_vars, int* type_mask);
int MXFuncInvoke(FunctionHandle fun, NDArrayHandle* use_vars, float* scalar_args,
                 NDArrayHandle* mutate_vars);
int MXFuncInvokeEx(FunctionHandle fun, NDArrayHandle* use_vars, float* scalar_args,
                   NDArrayHandle* mutate_vars, int num_params, char** param_keys,
                   char** param_vals);

MXNET_END_C

#endif /* MXNET_C_API_OPERATOR_H_ */
