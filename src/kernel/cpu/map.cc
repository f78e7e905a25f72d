#include "kernel/cpu/map.h"

#include <cstring>
#include <limits>

namespace mxnet::cpu {

Constant::Constant(Scalar value, DType dtype)
    : dtype_(IsFloat(dtype) ? ComputeDType(dtype) : DType::kInt64) {
  const auto store = [this](auto number) { std::memcpy(bytes_.data(), &number, sizeof(number)); };
  if (dtype_ == DType::kFloat32) {
    store(value.As<float>());
  } else if (dtype_ == DType::kFloat64) {
    store(value.As<double>());
  } else if (!value.is_integer && value.real >= 0x1p63) {
    store(std::numeric_limits<int64_t>::max());
  } else {
    store(value.As<int64_t>());
  }
}

}  // namespace mxnet::cpu
