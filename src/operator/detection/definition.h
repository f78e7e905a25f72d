// What the registrations of the detection operators have in common.
#pragma once

#include "operator/inference.h"
#include "operator/registry.h"

namespace mxnet::detection {

// Gives an operator one floating-point dtype throughout, and a kernel for each such dtype.
template <FCompute kFloat, FCompute kDouble>
OpDefinition OnReals(OpDefinition definition) {
  return definition.InferType(SameFloatTypes)
      .MixedPrecision(Precision::kSingle)
      .WidenHalves()
      .Compute([](const KernelCall& call) {
        (call.outputs[0].dtype == DType::kFloat64 ? kDouble : kFloat)(call);
      });
}

// The size of an input's axis, as far as it is known.
inline int64_t SizeOf(const ShapeInference& shapes, int input, int axis) {
  const Shape& shape = shapes.input(input);
  return axis < shape.rank() ? shape[axis] : kUnknownDim;
}

// The product of sizes, which is unknown if any of them is. Throws if it overflows.
inline int64_t Product(const Shape& sizes) { return sizes.size(); }

}  // namespace mxnet::detection
