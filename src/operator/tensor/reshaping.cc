#include "operator/tensor/reshaping.h"

#include <algorithm>

#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

// If only one size of `shape` is unknown, works it out from the number of elements.
Shape Completed(Shape shape, int64_t size) {
  if (size == kUnknownDim || std::ranges::count(shape, kUnknownDim) != 1) return shape;
  const auto axis = static_cast<int>(std::ranges::find(shape, kUnknownDim) - shape.begin());
  const int64_t others = WithoutAxis(shape, axis).size();
  if (others != 0) shape[axis] = size / others;
  return shape;
}

}  // namespace

void SetReshaped(ShapeInference& shapes, const Shape& shape) {
  const Shape input = shapes.input(0);
  shapes.SetOutput(0, shape);
  shapes.SetOutput(0, Completed(shapes.output(), input.size()));
  shapes.SetInput(0, Completed(input, shapes.output().size()));
  Require(!shapes.input(0).known() || !shapes.output().known() ||
              shapes.input(0).size() == shapes.output().size(),
          "cannot reshape an array of shape ", input, " to ", shape);
}

Shape SplitSize(int64_t size, int code, int64_t first, int64_t second) {
  Require(first >= kUnknownDim && second >= kUnknownDim &&
              (first != kUnknownDim || second != kUnknownDim),
          code, " is followed by ", first, " and ", second,
          "; expected two sizes, or a size and -1");
  Shape parts = Completed({first, second}, size);
  Require(size == kUnknownDim || parts.size() == size, "cannot split an axis of size ", size,
          " into ", first, " and ", second);
  return parts;
}

}  // namespace mxnet
