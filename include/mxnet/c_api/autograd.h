/* Recording calls, and differentiating them. Each thread has its own two switches. */
#ifndef MXNET_C_API_AUTOGRAD_H_
#define MXNET_C_API_AUTOGRAD_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

int MXAutogradSetIsRecording(int is_recording, int* prev);
int MXAutogradSetIsTraining(int is_training, int* prev);
int MXAutogradIsRecording(bool* curr);
int MXAutogradIsTraining(bool* curr);

/* It is the handle that becomes a variable, and no other handle to the same memory. */
int MXAutogradMarkVariables(uint32_t num_var, NDArrayHandle* var_handles, uint32_t* reqs_array,
                            NDArrayHandle* grad_handles);
/* Gives null for an array that is no variable. */
int MXNDArrayGetGrad(NDArrayHandle handle, NDArrayHandle* out);
/* The same memory, as a constant. */
int MXNDArrayDetach(NDArrayHandle handle, NDArrayHandle* out);
/* A variable's flag, which each backward pass sets and an optimizer clears. */
int MXNDArraySetGradState(NDArrayHandle handle, int state);
int MXNDArrayGetGradState(NDArrayHandle handle, int* out);

/* `ograd_handles`, or any of its items, may be null for a gradient of ones. */
int MXAutogradComputeGradient(uint32_t num_output, NDArrayHandle* output_handles);
int MXAutogradBackward(uint32_t num_output, NDArrayHandle* output_handles,
                       NDArrayHandle* ograd_handles, int retain_graph);
/* With no variables it fills the buffers of those that are marked, and the last two arguments may
 * be null. With some it touches no buffer, and gives their gradients. */
int MXAutogradBackwardEx(uint32_t num_output, NDArrayHandle* output_handles,
                         NDArrayHandle* ograd_handles, uint32_t num_variables,
                         NDArrayHandle* var_handles, int retain_graph, int create_graph,
                         int is_train, NDArrayHandle** grad_handles, int** grad_stypes);
int MXAutogradGetSymbol(NDArrayHandle handle, SymbolHandle* out);

MXNET_END_C

#endif /* MXNET_C_API_AUTOGRAD_H_ */
