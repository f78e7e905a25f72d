// Copying between an array and a caller's buffer of `size` elements, which must be the array's.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "c_api/guard.h"
#include "ndarray/ndarray.h"

namespace mxnet::c_api {

inline void CheckBuffer(const NDArray& array, const void* data, uint64_t size,
                        std::string_view name) {
  RequireArgument(!array.is_sparse(), name, " is a ", array.stype(),
                  " array; expected a dense one");
  RequireArgument(std::cmp_equal(size, array.size()), "the buffer has ", size, " elements, but ",
                  name, " has ", array.size(), ", in the shape ", array.shape());
  RequireArgument(data != nullptr || size == 0, "data is null");
}

inline void CopyFromHost(const NDArray& array, const void* data, uint64_t size,
                         std::string_view name) {
  CheckBuffer(array, data, size, name);
  // The buffer may be what MXNDArrayGetData gave.
  array.Write([&](const Tensor& tensor) {
    if (size > 0) std::memmove(tensor.address, data, array.bytes());
  });
}

inline void CopyToHost(const NDArray& array, void* data, uint64_t size, std::string_view name) {
  CheckBuffer(array, data, size, name);
  array.Read([&](const Tensor& tensor) {
    if (size > 0) std::memmove(data, tensor.address, array.bytes());
  });
}

}  // namespace mxnet::c_api
