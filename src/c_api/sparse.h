#pragma once

#include "ndarray/ndarray.h"

namespace mxnet::c_api {

// Drops what MXNDArraySyncCopyFromNDArray has gathered for a handle that is being freed.
void ForgetPendingParts(const NDArray& handle);

}  // namespace mxnet::c_api
