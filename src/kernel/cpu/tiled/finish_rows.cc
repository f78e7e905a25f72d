#include "kernel/cpu/tiled/finish_rows.h"

#include "base/parallel.h"
#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/finish_rows.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// The elements [begin, end), which are whole rows, of matrices of `size` elements.
void FinishRange(const float* data, int64_t terms, int64_t size, int64_t columns, Epilogue epilogue,
                 float* result, int64_t begin, int64_t end) {
  const auto finish = [&](int64_t row, int64_t column, auto access) HWY_ATTR {
    const int64_t offset = row + column;
    Vector sum = access.Load(data + offset);
    for (int64_t i = 1; i < terms; ++i) sum = hn::Add(sum, access.Load(data + (i * size) + offset));
    Finisher(epilogue, column, access).Store(sum, result, offset);
  };
  for (int64_t row = begin; row < end; row += columns) {
    int64_t column = 0;
    for (; column + kLanes <= columns; column += kLanes) finish(row, column, Whole());
    if (column < columns) finish(row, column, Part{static_cast<size_t>(columns - column)});
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

void FinishRows(const float* data, int64_t terms, int64_t rows, int64_t columns,
                const Epilogue& epilogue, float* result) {
  const auto finish = MXWEAVE_BEST_VERSION(FinishRange);
  ParallelFor(rows, terms * columns, [&](int64_t begin, int64_t end) {
    finish(data, terms, rows * columns, columns, epilogue, result, begin * columns, end * columns);
  });
}

}  // namespace mxnet::cpu
#endif
