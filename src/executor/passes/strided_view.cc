#include "executor/passes/strided_view.h"

#include <algorithm>

namespace mxnet {

StridedView::StridedView(const std::vector<Runs>& axes, int64_t offset) : offset_(offset) {
  for (const Runs& axis : axes) {
    for (const Run& run : axis) {
      if (run.size == 1) continue;
      if (!runs_.empty() && runs_.back().stride == run.size * run.stride) {
        runs_.back() = {runs_.back().size * run.size, run.stride};
      } else {
        runs_.push_back(run);
      }
    }
  }
}

std::optional<std::vector<StridedView::Runs>> StridedView::Split(const Shape& shape) const {
  std::vector<Runs> axes(shape.rank());
  Runs rest = runs_;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    for (int64_t wanted = shape[axis]; wanted > 1;) {
      Run& run = rest.back();
      const int64_t taken = std::min(wanted, run.size);
      if (wanted % taken != 0 || run.size % taken != 0) return std::nullopt;
      axes[axis].insert(axes[axis].begin(), {taken, run.stride});
      wanted /= taken;
      run = {run.size / taken, run.stride * taken};
      if (run.size == 1) rest.pop_back();
    }
    if (axes[axis].empty()) axes[axis].push_back({1, 1});
  }
  return axes;
}

std::optional<StridedView> StridedView::Permuted(const Shape& shape, const Dims& order) const {
  const auto axes = Split(shape);
  if (!axes) return std::nullopt;
  std::vector<Runs> permuted;
  for (const int64_t axis : order) permuted.push_back((*axes)[axis]);
  return StridedView(permuted, offset_);
}

std::optional<StridedView> StridedView::Narrowed(const Shape& shape, int axis, int64_t first,
                                                 int64_t count) const {
  auto axes = Split(shape);
  if (!axes || (*axes)[axis].size() > 1) return std::nullopt;
  Run& run = (*axes)[axis][0];
  run.size = count;
  return StridedView(*axes, offset_ + (first * run.stride));
}

std::optional<Dims> StridedView::AsMatrices(int64_t batch, int64_t rows, int64_t columns) const {
  const auto axes = Split({batch, rows, columns});
  if (!axes || (*axes)[1].size() > 1 || (*axes)[2].size() > 1) return std::nullopt;
  Dims layout = {offset_, (*axes)[1][0].stride, (*axes)[2][0].stride};
  for (const Run& run : (*axes)[0]) {
    layout.push_back(run.size);
    layout.push_back(run.stride);
  }
  return layout;
}

}  // namespace mxnet
