// What every user of cuSOLVER needs.
#pragma once

#include <cusolverDn.h>

#include <string_view>

namespace mxnet::cuda {

void Check(cusolverStatus_t status, std::string_view what);

// The current device's handle, bound to the current stream.
cusolverDnHandle_t Cusolver();
// Jacobi's method as it is by default: to full precision, and with rising eigenvalues.
syevjInfo_t JacobiSettings();

}  // namespace mxnet::cuda
