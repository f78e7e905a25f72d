/* The C API: MXNet 1.9.1's names, signatures and rules of ownership. docs/c.md is its manual.
 *
 * - Every function but MXGetLastError returns 0, or -1 if it failed. A call that fails hands out
 *   nothing to free.
 * - The caller frees every handle that it is given, unless a comment says "borrowed".
 * - A list or a string that comes back belongs to the library. It lasts until the same thread calls
 *   the same function again, unless a comment gives it longer.
 * - A pointer may be null only where a comment says so, or if it is a list of no items. */
#ifndef MXNET_C_API_H_
#define MXNET_C_API_H_

#include "mxnet/c_api/autograd.h"
#include "mxnet/c_api/base.h"
#include "mxnet/c_api/custom.h"
#include "mxnet/c_api/dlpack.h"
#include "mxnet/c_api/executor.h"
#include "mxnet/c_api/io.h"
#include "mxnet/c_api/kvstore.h"
#include "mxnet/c_api/model.h"
#include "mxnet/c_api/ndarray.h"
#include "mxnet/c_api/operator.h"
#include "mxnet/c_api/rtc.h"
#include "mxnet/c_api/runtime.h"
#include "mxnet/c_api/symbol.h"

#endif /* MXNET_C_API_H_ */
