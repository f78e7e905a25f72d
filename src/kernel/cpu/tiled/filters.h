// Filters as the panels that the product kernel reads.
#pragma once

#include <cstdint>

#include "kernel/cpu/tiled/panel_product.h"
#include "kernel/window.h"

namespace mxnet::cpu {

// Where each element of a weight is, in elements from its start.
struct FilterLayout {
  explicit FilterLayout(const Convolution& convolution);
  // A matrix with a row for each filter or, if `is_transposed`, a column.
  FilterLayout(int64_t num_filters, int64_t depth, bool is_transposed);

  // The filters that carry a gradient back through a convolution of stride 1.
  FilterLayout Reversed() const;

  int64_t filters;
  int64_t channels;
  int64_t taps;
  int64_t filter_stride;
  int64_t channel_stride;
  int64_t tap_stride;
  int64_t first = 0;
};

// Which index is the outer one among the rows of a panel. The last has panels one vector wide.
enum class RowOrder : uint8_t { kByTap, kByChannel, kByChannelInVectors };

// In elements. Panel p starts at `Panels::first(p) * channels * taps`.
int64_t PackedSize(const FilterLayout& layout);
void PackFilters(const FilterLayout& layout, RowOrder order, const float* weight, float* packed);
// The other way, from the sum of `copies` packed ones that lie in a row.
void UnpackFilters(const FilterLayout& layout, RowOrder order, const float* packed, int64_t copies,
                   float* weight);

}  // namespace mxnet::cpu
