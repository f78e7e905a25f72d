/* Arrays. Several threads may use one handle, as long as none frees it or changes it. */
#ifndef MXNET_C_API_NDARRAY_H_
#define MXNET_C_API_NDARRAY_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

/* An array without values, which a later call may fill as one of its outputs. */
int MXNDArrayCreateNone(NDArrayHandle* out);
/* Uninitialised, and float32 in the first. Memory is always taken at the first use, so either
 * value of `delay_alloc` gives the same array. */
int MXNDArrayCreate(const uint32_t* shape, uint32_t ndim, int dev_type, int dev_id, int delay_alloc,
                    NDArrayHandle* out);
int MXNDArrayCreateEx(const uint32_t* shape, uint32_t ndim, int dev_type, int dev_id,
                      int delay_alloc, int dtype, NDArrayHandle* out);
int MXNDArrayCreateEx64(const int64_t* shape, int ndim, int dev_type, int dev_id, int delay_alloc,
                        int dtype, NDArrayHandle* out);
/* Pending work keeps what it needs. A null handle is accepted, here as by every other free. */
int MXNDArrayFree(NDArrayHandle handle);

/* The first two fail where a size does not fit. An array without values has an unknown shape. */
int MXNDArrayGetShape(NDArrayHandle handle, uint32_t* out_dim, const uint32_t** out_pdata);
int MXNDArrayGetShapeEx(NDArrayHandle handle, int* out_dim, const int** out_pdata);
int MXNDArrayGetShapeEx64(NDArrayHandle handle, int* out_dim, const int64_t** out_pdata);
int MXNDArrayGetDType(NDArrayHandle handle, int* out_dtype);
int MXNDArrayGetStorageType(NDArrayHandle handle, int* out_storage_type);
int MXNDArrayGetContext(NDArrayHandle handle, int* out_dev_type, int* out_dev_id);

/* These wait. `size` counts elements, and must be the array's. */
int MXNDArraySyncCopyFromCPU(NDArrayHandle handle, const void* data, size_t size);
int MXNDArraySyncCopyToCPU(NDArrayHandle handle, void* data, size_t size);
/* Waits, and gives the memory itself, which lasts as long as the array. Wait again before each
 * later use. Nothing is cached of such an array any more, so a weight becomes slower to use. */
int MXNDArrayGetData(NDArrayHandle handle, void** out_pdata);

/* A failure of the work that is waited for is the failure of these calls. */
int MXNDArrayWaitToRead(NDArrayHandle handle);
int MXNDArrayWaitToWrite(NDArrayHandle handle);
int MXNDArrayWaitAll(void);

/* Views, which share the memory. The first four take from the first axis. */
int MXNDArraySlice(NDArrayHandle handle, uint32_t slice_begin, uint32_t slice_end,
                   NDArrayHandle* out);
int MXNDArraySlice64(NDArrayHandle handle, int64_t slice_begin, int64_t slice_end,
                     NDArrayHandle* out);
int MXNDArrayAt(NDArrayHandle handle, uint32_t idx, NDArrayHandle* out);
int MXNDArrayAt64(NDArrayHandle handle, int64_t idx, NDArrayHandle* out);
/* With the special sizes of the operator reshape. A smaller shape views the first elements. */
int MXNDArrayReshape(NDArrayHandle handle, int ndim, int* dims, NDArrayHandle* out);
int MXNDArrayReshape64(NDArrayHandle handle, int ndim, dim_t* dims, bool reverse,
                       NDArrayHandle* out);

/* Files of arrays. `keys` may be null; a file without names gives none. */
int MXNDArraySave(const char* fname, uint32_t num_args, NDArrayHandle* args, const char** keys);
int MXNDArrayLoad(const char* fname, uint32_t* out_size, NDArrayHandle** out_arr,
                  uint32_t* out_name_size, const char*** out_names);
int MXNDArrayLoadFromBuffer(const void* ndarray_buffer, size_t size, uint32_t* out_size,
                            NDArrayHandle** out_arr, uint32_t* out_name_size,
                            const char*** out_names);
/* One array, as its record in such a file. */
int MXNDArraySaveRawBytes(NDArrayHandle handle, size_t* out_size, const char** out_buf);
int MXNDArrayLoadFromRawBytes(const void* buf, size_t size, NDArrayHandle* out);

/* A sparse array of zeros. Its auxiliary parts are int64 vectors: the indices of a row_sparse
 * array, or the indptr and then the indices of a csr array. Their sizes here are only hints. */
int MXNDArrayCreateSparseEx(int storage_type, const uint32_t* shape, uint32_t ndim, int dev_type,
                            int dev_id, int delay_alloc, int dtype, uint32_t num_aux, int* aux_type,
                            uint32_t* aux_ndims, const uint32_t* aux_shape, NDArrayHandle* out);
int MXNDArrayCreateSparseEx64(int storage_type, const int64_t* shape, int ndim, int dev_type,
                              int dev_id, int delay_alloc, int dtype, uint32_t num_aux,
                              int* aux_type, int* aux_ndims, const int64_t* aux_shape,
                              NDArrayHandle* out);
/* Copies a dense array into auxiliary part `i`, or into the values if `i` is -1. Parts may come in
 * any order. They take effect once they make a well-formed array; if all have come and do not, that
 * call fails. With a sparse source and a dense target, it copies that part out instead. */
int MXNDArraySyncCopyFromNDArray(NDArrayHandle handle_dst, NDArrayHandle handle_src, int i);
/* Fails if some parts have come and have not taken effect. Every check is a full one. */
int MXNDArraySyncCheckFormat(NDArrayHandle handle, bool full_check);
int MXNDArrayGetAuxType(NDArrayHandle handle, uint32_t i, int* out_type);
/* Copies of the parts. */
int MXNDArrayGetAuxNDArray(NDArrayHandle handle, uint32_t i, NDArrayHandle* out);
int MXNDArrayGetDataNDArray(NDArrayHandle handle, NDArrayHandle* out);

MXNET_END_C

#endif /* MXNET_C_API_NDARRAY_H_ */
