#include "base/shape_mode.h"

#include <atomic>

namespace mxnet {
namespace {

std::atomic<bool> is_numpy_everywhere = false;
thread_local bool is_numpy_in_thread = false;

}  // namespace

ShapeMode CurrentShapeMode() {
  if (is_numpy_everywhere) return ShapeMode::kNumpyEverywhere;
  return is_numpy_in_thread ? ShapeMode::kNumpyInThread : ShapeMode::kLegacy;
}

void SetShapeMode(ShapeMode mode) {
  is_numpy_in_thread = mode == ShapeMode::kNumpyInThread;
  if (!is_numpy_in_thread) is_numpy_everywhere = mode == ShapeMode::kNumpyEverywhere;
}

}  // namespace mxnet
