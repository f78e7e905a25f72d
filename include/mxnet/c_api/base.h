/* What every part of the C API shares: handles, codes and errors. c_api.h has the rules.
 *
 * Device types:   1 cpu, 2 gpu, 3 cpu_pinned, 5 cpu_shared
 * Dtypes:         0 float32, 1 float64, 2 float16, 3 uint8, 4 int32, 5 int8, 6 int64, 7 bool,
 *                 12 bfloat16, and -1 for unknown
 * Storage types:  0 dense, 1 row_sparse, 2 csr, and -1 for unknown
 * Gradient requests: 0 null, 1 write, 2 the same as write, 3 add */
#ifndef MXNET_C_API_BASE_H_
#define MXNET_C_API_BASE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define MXNET_BEGIN_C extern "C" {
#define MXNET_END_C }
#define MXNET_DEFAULT(value) = value
#else
#define MXNET_BEGIN_C
#define MXNET_END_C
#define MXNET_DEFAULT(value)
#endif

MXNET_BEGIN_C

typedef uint32_t mx_uint;
typedef float mx_float;
typedef int64_t dim_t;

typedef void* NDArrayHandle;
typedef void* SymbolHandle;
typedef void* ExecutorHandle;
typedef void* CachedOpHandle;
typedef void* DataIterHandle;
typedef void* RecordIOHandle;
typedef void* KVStoreHandle;
typedef void* RtcHandle;
typedef void* CudaModuleHandle;
typedef void* CudaKernelHandle;

/* These stand for entries of the library's own tables, and are never freed. */
typedef void* AtomicSymbolCreator;
typedef void* DataIterCreator;
typedef const void* FunctionHandle;

/* Why the last call that failed on this thread did, or "". It lasts until the next one fails. */
const char* MXGetLastError(void);

MXNET_END_C

#endif /* MXNET_C_API_BASE_H_ */
