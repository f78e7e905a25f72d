#pragma once

#include "mxnet-cpp/ndarray.h"
#include "support.h"

using Sizes = std::vector<mx_uint>;
using Names = std::vector<std::string>;
using mxnet::cpp::detail::Values;

inline mxnet::cpp::NDArray Array(const Floats& values, const mxnet::cpp::Shape& shape) {
  return {values, shape, mxnet::cpp::Context::cpu()};
}

inline mxnet::cpp::NDArray Vector(const Floats& values) { return mxnet::cpp::NDArray(values); }

inline mxnet::cpp::NDArray Empty(const mxnet::cpp::Shape& shape, int dtype = 0) {
  return {shape, mxnet::cpp::Context::cpu(), false, dtype};
}
