// Kernels that only move elements need their size, not their type.
#pragma once

#include <cstdint>
#include <cstring>

#include "base/dtype.h"

namespace mxnet::cpu {

// An element of any type of this size.
template <int kBytes>
struct [[gnu::may_alias]] Opaque {
  unsigned char bytes[kBytes];
};

// Calls `body(Opaque<N>{})`, where N is the size of `dtype`.
template <class Body>
decltype(auto) DispatchWidth(DType dtype, const Body& body) {
  switch (ElementSize(dtype)) {
    case 1:
      return body(Opaque<1>{});
    case 2:
      return body(Opaque<2>{});
    case 4:
      return body(Opaque<4>{});
    default:
      return body(Opaque<8>{});
  }
}

// For a few elements, a loop is done before a call of memcpy has begun.
template <class T>
void CopyElements(const T* source, T* target, int64_t count) {
  if (count > 4) {
    std::memcpy(target, source, count * sizeof(T));
    return;
  }
  for (int i = 0; i < 4; ++i) {
    if (i < count) target[i] = source[i];
  }
}

}  // namespace mxnet::cpu
