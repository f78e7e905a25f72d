#include "operator/tensor/axes.h"

#include <algorithm>

namespace mxnet {

Shape Spliced(const Shape& shape, int first, int last, const Dims& dims) {
  Dims result = DimsOf(shape, 0, first);
  for (const int64_t size : dims) result.push_back(size);
  for (int axis = last; axis < shape.rank(); ++axis) result.push_back(shape[axis]);
  return result;
}

int64_t SizeSum(int64_t left, int64_t right) {
  if (left == kUnknownDim || right == kUnknownDim) return kUnknownDim;
  int64_t sum = 0;
  Require(!__builtin_add_overflow(left, right, &sum), "the size ", left, " + ", right,
          " is too large");
  return sum;
}

int64_t SizeProduct(int64_t left, int64_t right) { return Shape{left, right}.size(); }

Dims DistinctAxes(const Dims& axes, int rank) {
  Dims distinct;
  for (const int64_t given : axes) {
    const int axis = NormalizeAxis(given, rank);
    Require(std::ranges::count(distinct, axis) == 0, "axis ", axis, " comes twice in ", axes);
    distinct.push_back(axis);
  }
  return distinct;
}

void TypeOfFirstInput(TypeInference& types) {
  types.SetOutput(0, types.input(0));
  types.SetInput(0, types.output());
}

int64_t WorkOfOutput(const Signature& signature) { return 2 * signature.outputs[0].shape.size(); }

}  // namespace mxnet
