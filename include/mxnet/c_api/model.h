/* A trained model that any number of threads call, with inputs of any shape. Not in MXNet. */
#ifndef MXNET_C_API_MODEL_H_
#define MXNET_C_API_MODEL_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

typedef void* MxweaveModelHandle;

/* From the contents of a symbol's file and of a .params file. `output_keys` chooses among the
 * graph's internal values, by node or by output name; with none, the outputs are the graph's. */
int MxweaveModelCreate(const char* symbol_json, const void* param_bytes, size_t param_size,
                       int dev_type, int dev_id, uint32_t num_outputs, const char** output_keys,
                       MxweaveModelHandle* out);
/* The same from two files, which may also be on S3 or the web. */
int MxweaveModelLoad(const char* symbol_file, const char* param_file, int dev_type, int dev_id,
                     uint32_t num_outputs, const char** output_keys, MxweaveModelHandle* out);
int MxweaveModelFree(MxweaveModelHandle handle);

/* The variables that are neither stored nor only the labels of loss layers, and the outputs. Both
 * lists last as long as the model. */
int MxweaveModelListInputs(MxweaveModelHandle handle, uint32_t* out_size, const char*** out_names);
int MxweaveModelListOutputs(MxweaveModelHandle handle, uint32_t* out_size, const char*** out_names);

/* Gives new arrays, and does not wait for them. `keys` may be null if the inputs are in the order
 * of MxweaveModelListInputs. An input on another device is copied to the model's. */
int MxweaveModelPredict(MxweaveModelHandle handle, uint32_t num_inputs, const char** keys,
                        NDArrayHandle* inputs, uint32_t* num_outputs, NDArrayHandle** outputs);

MXNET_END_C

#endif /* MXNET_C_API_MODEL_H_ */
