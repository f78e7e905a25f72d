/* MXNet 1.9.1's API for prediction alone. The rules at the top of c_api.h hold here too.
 * One thread at a time may use a predictor, and each thread may have its own for one model. */
#ifndef MXNET_C_PREDICT_API_H_
#define MXNET_C_PREDICT_API_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

typedef void* PredictorHandle;
typedef void* NDListHandle;
/* The callback frees the array, with MXNDArrayFree. */
typedef void (*PredMonitorCallback)(const char* name, NDArrayHandle array, void* context);

/* From the contents of a symbol's file and of a .params file. The shape of input `i` is
 * input_shape_data[input_shape_indptr[i]] up to input_shape_data[input_shape_indptr[i + 1]]. */
int MXPredCreate(const char* symbol_json_str, const void* param_bytes, int param_size, int dev_type,
                 int dev_id, uint32_t num_input_nodes, const char** input_keys,
                 const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                 PredictorHandle* out);
/* With dtypes for some inputs. Any other input is float32, whatever its variable declares. */
int MXPredCreateEx(const char* symbol_json_str, const void* param_bytes, int param_size,
                   int dev_type, int dev_id, uint32_t num_input_nodes, const char** input_keys,
                   const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                   uint32_t num_provided_arg_dtypes, const char** provided_arg_dtype_names,
                   const int* provided_arg_dtypes, PredictorHandle* out);
/* With the outputs of the named nodes in place of the graph's. Inputs that they do not need may
 * still be described. */
int MXPredCreatePartialOut(const char* symbol_json_str, const void* param_bytes, int param_size,
                           int dev_type, int dev_id, uint32_t num_input_nodes,
                           const char** input_keys, const uint32_t* input_shape_indptr,
                           const uint32_t* input_shape_data, uint32_t num_output_nodes,
                           const char** output_keys, PredictorHandle* out);
/* Fills `out` with `num_threads` predictors that share one model. Each is freed by itself. */
int MXPredCreateMultiThread(const char* symbol_json_str, const void* param_bytes, int param_size,
                            int dev_type, int dev_id, uint32_t num_input_nodes,
                            const char** input_keys, const uint32_t* input_shape_indptr,
                            const uint32_t* input_shape_data, int num_threads,
                            PredictorHandle* out);
/* Another predictor of the same model, with other shapes for some inputs. Both stay usable. */
int MXPredReshape(uint32_t num_input_nodes, const char** input_keys,
                  const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                  PredictorHandle handle, PredictorHandle* out);
int MXPredFree(PredictorHandle handle);

/* The sizes last as long as the predictor, or until its next run if they depend on the data. */
int MXPredGetOutputShape(PredictorHandle handle, uint32_t index, uint32_t** shape_data,
                         uint32_t* shape_ndim);
int MXPredGetOutputType(PredictorHandle handle, uint32_t out_index, int* out_dtype);

/* Here and in MXPredGetOutput, `size` counts elements and must be the array's. As in MXNet, `data`
 * holds elements of the array's own dtype, whatever the pointer's type says. */
int MXPredSetInput(PredictorHandle handle, const char* key, const float* data, uint32_t size);
int MXPredForward(PredictorHandle handle);
/* The whole graph is one step: step 0 runs it, and leaves none. */
int MXPredPartialForward(PredictorHandle handle, int step, int* step_left);
int MXPredGetOutput(PredictorHandle handle, uint32_t index, float* data, uint32_t size);

/* The callback runs inside MXPredForward: for each output of each operator, or with `monitor_all`
 * for each input too. Operators then run one at a time. A null callback ends the monitoring. */
int MXPredSetMonitorCallback(PredictorHandle handle, PredMonitorCallback callback,
                             void* callback_handle, bool monitor_all);

/* The arrays in the contents of a .params file, such as a mean image, as float32. What
 * MXNDListGet gives lasts as long as the list. */
int MXNDListCreate(const char* nd_file_bytes, int nd_file_size, NDListHandle* out,
                   uint32_t* out_length);
int MXNDListGet(NDListHandle handle, uint32_t index, const char** out_key, const float** out_data,
                const uint32_t** out_shape, uint32_t* out_ndim);
int MXNDListFree(NDListHandle handle);

MXNET_END_C

#endif /* MXNET_C_PREDICT_API_H_ */
