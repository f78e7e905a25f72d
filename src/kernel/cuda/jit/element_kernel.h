// The kernel for the steps of an ElementProgram.
#pragma once

#include <cstdint>
#include <span>
#include <typeinfo>

#include "base/dtype.h"
#include "base/small_vector.h"

namespace mxnet::cuda {

// Nearly every broadcast fits in this many, and so shares its kernel with the others.
constexpr int kUsualAxes = 3;

struct ElementStep {
  enum class Kind : uint8_t { kDense, kRepeated, kNumber, kPosition, kApply, kConvert, kStore };

  Kind kind;
  DType dtype;
  SmallVector<int, 4> operands = {};
  int axes = 0;
  const std::type_info* function = nullptr;
  DType compute_dtype = DType::kUnknown;
  // Where its address or its number is among the arguments. A size and a stride follow for each
  // axis.
  int argument = 0;
};

// The first argument is the number of elements.
void LaunchElementwise(std::span<const ElementStep> steps, std::span<const int64_t> arguments);

}  // namespace mxnet::cuda
