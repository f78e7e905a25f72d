/* CUDA kernels that are compiled at run time. */
#ifndef MXNET_C_API_RTC_H_
#define MXNET_C_API_RTC_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

/* `options` are NVRTC's. `exports` names the kernels that are not extern "C". */
int MXRtcCudaModuleCreate(const char* source, int num_options, const char** options,
                          int num_exports, const char** exports, CudaModuleHandle* out);
int MXRtcCudaModuleFree(CudaModuleHandle handle);
/* For each of the kernel's parameters: whether it is an array, whether it is only read, and its
 * dtype. The kernel keeps its module alive. */
int MXRtcCudaKernelCreate(CudaModuleHandle handle, const char* name, int num_args, int* is_ndarray,
                          int* is_const, int* arg_types, CudaKernelHandle* out);
int MXRtcCudaKernelFree(CudaKernelHandle handle);
/* Each of `args` is an NDArrayHandle, or the address of a number. The launch is queued, and if the
 * GPU refuses it, reading an array that it writes gives the error. */
int MXRtcCudaKernelCall(CudaKernelHandle handle, int dev_id, void** args, uint32_t grid_dim_x,
                        uint32_t grid_dim_y, uint32_t grid_dim_z, uint32_t block_dim_x,
                        uint32_t block_dim_y, uint32_t block_dim_z, uint32_t shared_mem);

/* The older form always fails, as in MXNet 1.9.1. */
int MXRtcCreate(char* name, uint32_t num_input, uint32_t num_output, char** input_names,
                char** output_names, NDArrayHandle* inputs, NDArrayHandle* outputs, char* kernel,
                RtcHandle* out);
int MXRtcPush(RtcHandle handle, uint32_t num_input, uint32_t num_output, NDArrayHandle* inputs,
              NDArrayHandle* outputs, uint32_t gridDimX, uint32_t gridDimY, uint32_t gridDimZ,
              uint32_t blockDimX, uint32_t blockDimY, uint32_t blockDimZ);
int MXRtcFree(RtcHandle handle);

MXNET_END_C

#endif /* MXNET_C_API_RTC_H_ */
