// A product that skips the zeros of its left matrix, as a ReLU leaves half or more of them. It goes
// one row at a time through a group of panels, a piece of which stays in the level 1 cache. So it
// needs a load for each multiplication, but no zero needs either. It runs on the calling thread.
#pragma once

#include <cstdint>
#include <span>

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/packed_weights.h"
#include "kernel/window.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// The right matrix must be finite, or a NaN that a zero should have made of it would be lost.
struct SkippingProduct {
  // Element k of tap t of row r is left[row_offsets[r] + taps[t] + k].
  const float* left;
  std::span<const int64_t> row_offsets;
  std::span<const int64_t> taps;
  int64_t depth;

  const float* panels;  // Full ones, each with a row for each tap and depth.
  int64_t groups;

  float* result;
  int64_t result_stride;
  Epilogue epilogue = {};
  int64_t panel_rows = std::ssize(taps) * depth;  // More, if the product takes only some of them.
};

// The number of panels in a group.
int64_t PanelsPerGroup();

// From a sample of the values, for a product with this many rows.
bool HasManyZeros(std::span<const float> values, int64_t rows);
bool IsFinite(Weight weight, Scratch scratch);

// Whether a sample of the images has so many zeros that skipping them pays, and the weight allows
// it.
bool ShouldSkipZeros(const Convolution& convolution, const float* data, Weight weight,
                     Scratch scratch);

void Multiply(const SkippingProduct& product, Scratch scratch);

}  // namespace mxnet::cpu
