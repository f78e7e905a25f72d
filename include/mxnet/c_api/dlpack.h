/* Sharing arrays with other libraries through DLPack, without copies. While an array's memory is
 * shared, a call that uses the array returns only when its work is done. */
#ifndef MXNET_C_API_DLPACK_H_
#define MXNET_C_API_DLPACK_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

/* A DLManagedTensor* of <dlpack/dlpack.h>. */
typedef void* DLManagedTensorHandle;

/* Waits, and gives a tensor that keeps the memory until its deleter is called. As after
 * MXNDArrayGetData, nothing is cached of the array any more. */
int MXNDArrayToDLPack(NDArrayHandle handle, DLManagedTensorHandle* out_dlpack);
/* Takes over the tensor, and calls its deleter after the last use, perhaps on another thread. It
 * must be aligned and row-major. After a failure it is still the caller's. */
int MXNDArrayFromDLPack(DLManagedTensorHandle dlpack, NDArrayHandle* out_handle);
/* With `transient_handle`, the struct need not outlive the call: the deleter gets a copy of it. */
int MXNDArrayFromDLPackEx(DLManagedTensorHandle dlpack, bool transient_handle,
                          NDArrayHandle* out_handle);
/* For a tensor that nobody took over. It may be null. */
int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle dlpack);

MXNET_END_C

#endif /* MXNET_C_API_DLPACK_H_ */
