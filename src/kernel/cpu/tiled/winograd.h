// Convolutions with small square filters in as little as a quarter of the multiplications. They
// need channels-last images and one group. Each returns false, leaving garbage, if it met a value
// that is not finite.
#pragma once

#include <cstdint>

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/cpu/tiled/filters.h"
#include "kernel/window.h"
#include "storage/scratch.h"

namespace mxnet::cpu {

// How one convolution is to run.
struct Winograd {
  int64_t tile = 0;  // The side of a tile of outputs; or 0 if the direct way is faster.
  // Transformed filters are several times as large. Where they would serve few tiles, it costs less
  // to transform them again at each use than to fetch them from memory.
  enum class Filters : uint8_t { kStored, kInCache, kInRegisters };
  Filters filters = Filters::kStored;

  bool stores_planes() const { return filters == Filters::kStored; }
};

// By a cost model, not by trials, so that a program gives the same bits every time. Packed filters
// that `are_kept` serve many calls.
Winograd ChooseWinograd(const Convolution& convolution, bool are_kept);

// In elements.
int64_t PackedSize(const Winograd& method, const Convolution& convolution);
void PackFilters(const Winograd& method, const Convolution& convolution, const FilterLayout& layout,
                 const float* weight, float* packed, Scratch scratch);

bool Convolve(const Winograd& method, const Convolution& convolution, const float* data,
              const float* packed, const Epilogue& epilogue, float* output, Scratch scratch);

// For 3 x 3 filters and a stride of 1.
bool ConvolutionWeightGradient(const Winograd& method, const Convolution& convolution,
                               const float* data, const float* grad, float* weight_grad,
                               Scratch scratch);

}  // namespace mxnet::cpu
