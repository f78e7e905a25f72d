#pragma once

#include <algorithm>

#include "kernel/window.h"

namespace mxnet::cpu {

// The part of a pooling window that is inside the image, along one axis.
struct WindowSpan {
  WindowSpan(const WindowAxis& axis, int64_t output) {
    const int64_t start = (output * axis.stride) - axis.pad;
    begin = std::max<int64_t>(start, 0);
    size = std::max<int64_t>(std::min(start + axis.kernel, axis.input) - begin, 0);
    padded_size = std::min(axis.kernel, axis.input + axis.pad - start);
  }

  int64_t begin;
  int64_t size;
  int64_t padded_size;
};

}  // namespace mxnet::cpu
