// Where the elements of a value lie in another, after any reshapes, transposes and slices.
#pragma once

#include <optional>
#include <vector>

#include "base/shape.h"

namespace mxnet {

// It has no shape, only an order of elements, so a reshape leaves it as it is. A method fails if
// strides cannot describe its result. No size is 0.
class StridedView {
 public:
  explicit StridedView(int64_t size) : runs_{{size, 1}} {}

  // Each first sees the elements in `shape`.
  std::optional<StridedView> Permuted(const Shape& shape, const Dims& order) const;
  std::optional<StridedView> Narrowed(const Shape& shape, int axis, int64_t first,
                                      int64_t count) const;
  // The offset, the strides of rows and columns, and a size and a stride for each axis of the
  // batch.
  std::optional<Dims> AsMatrices(int64_t batch, int64_t rows, int64_t columns) const;

 private:
  struct Run {
    int64_t size;
    int64_t stride;
  };
  using Runs = std::vector<Run>;  // The outermost comes first.

  StridedView(const std::vector<Runs>& axes, int64_t offset);
  // At least one run for each axis.
  std::optional<std::vector<Runs>> Split(const Shape& shape) const;

  Runs runs_;
  int64_t offset_ = 0;
};

}  // namespace mxnet
