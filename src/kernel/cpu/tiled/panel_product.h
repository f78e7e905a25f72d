// The inner product kernel: some rows of a matrix times one panel, which is a few vectors of
// columns stored row after row. It runs on the calling thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/rounding.h"
#include "kernel/cpu/tiled/epilogue.h"

namespace mxnet::cpu {

constexpr int64_t kTileRows = 6;  // The rows whose sums are held in registers together.

// How the active instruction set cuts columns into panels. Only the last may be narrower.
struct Panels {
  explicit Panels(int64_t num_columns);

  int64_t count() const { return DivideUp(columns, full_width); }
  int64_t first(int64_t panel) const { return panel * full_width; }
  int64_t width(int64_t panel) const { return std::min(full_width, columns - first(panel)); }
  // A row of a panel is padded to whole vectors.
  int64_t stride(int64_t panel) const { return RoundUp(width(panel), lanes); }
  int64_t padded_columns() const { return RoundUp(columns, lanes); }

  int64_t columns;
  int64_t lanes;
  int64_t full_width;
};

struct PanelProduct {
  // Element k of tap t of row r is left[row offset + taps[t] + k * depth_stride].
  const float* left;
  int64_t rows;
  int64_t row_stride = 0;
  const int64_t* row_offsets = nullptr;  // In place of the stride.
  std::span<const int64_t> taps = {};    // None stands for one, at offset 0.
  int64_t depth;
  int64_t depth_stride = 1;

  const float* panel;  // Has a row for each tap and depth.
  int64_t width;

  float* result;
  int64_t result_stride;
  bool accumulates = false;
  Epilogue epilogue = {};

  // Several products in one call, whose operands lie these many elements apart.
  int64_t batch = 1;
  int64_t left_step = 0;
  int64_t panel_step = 0;
  int64_t result_step = 0;

  // What the next call will read. It is fetched bit by bit, while the arithmetic goes on.
  std::span<const float> upcoming = {};
  // Whether the result and the residual are not in the cache. Each tile then fetches its part
  // first.
  bool is_result_cold = false;
};

void Multiply(const PanelProduct& product);

}  // namespace mxnet::cpu
