#include "kernel/cpu/tiled/winograd_phases.h"

#include <algorithm>

#include "base/parallel.h"

namespace mxnet::cpu {

Convolution Unstrided(const Convolution& convolution) {
  if (!IsStrided(convolution)) return convolution;
  Convolution result = convolution;
  result.weight_channels_last = true;
  for (WindowAxis& axis : result.axes) {
    const int64_t taps = DivideUp(axis.kernel, axis.stride);
    result.channels *= axis.stride;
    axis = {.input = axis.output + taps - 1, .output = axis.output, .kernel = taps};
  }
  return result;
}

void UnstrideImages(const Convolution& convolution, const float* images, float* result) {
  const WindowAxis& y = convolution.axes[1];
  const WindowAxis& x = convolution.axes[2];
  const Convolution unstrided = Unstrided(convolution);
  const int64_t height = unstrided.axes[1].input;
  const int64_t length = unstrided.axes[2].input * unstrided.channels;
  const int64_t line_size = x.input * convolution.channels;
  const int64_t run = x.stride * convolution.channels;  // Neighbours before and after.
  ParallelFor(convolution.batch * height, length, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      for (int64_t phase = 0; phase < y.stride; ++phase) {
        const int64_t in_y = (line % height * y.stride) + phase - y.pad;
        const int64_t size = in_y >= 0 && in_y < y.input ? line_size : 0;
        const int64_t start = ((line / height * y.input) + in_y) * line_size;
        int64_t from = -x.pad * convolution.channels;
        for (int64_t to = phase * run; to < length; to += unstrided.channels, from += run) {
          float* const values = result + (line * length) + to;
          if (from >= 0 && from + run <= size) {
            for (int64_t i = 0; i < run; ++i) values[i] = images[start + from + i];
            continue;
          }
          for (int64_t i = 0; i < run; ++i) {
            values[i] = from + i >= 0 && from + i < size ? images[start + from + i] : 0;
          }
        }
      }
    }
  });
}

void UnstrideFilters(const Convolution& convolution, const FilterLayout& layout,
                     const float* weight, float* result) {
  const WindowAxis& y = convolution.axes[1];
  const WindowAxis& x = convolution.axes[2];
  const Convolution unstrided = Unstrided(convolution);
  const int64_t size = unstrided.taps() * unstrided.channels;
  ParallelFor(layout.filters, size, [&](int64_t begin, int64_t end) {
    std::fill(result + (begin * size), result + (end * size), 0.0F);
    for (int64_t filter = begin; filter < end; ++filter) {
      for (int64_t tap = 0; tap < layout.taps; ++tap) {
        const int64_t row = tap / x.kernel;
        const int64_t column = tap % x.kernel;
        const int64_t new_tap = (row / y.stride * unstrided.axes[2].kernel) + (column / x.stride);
        const int64_t phase = (row % y.stride * x.stride) + (column % x.stride);
        const float* const from =
            weight + layout.first + (filter * layout.filter_stride) + (tap * layout.tap_stride);
        float* const to =
            result + (filter * size) + (new_tap * unstrided.channels) + (phase * layout.channels);
        for (int64_t c = 0; c < layout.channels; ++c) to[c] = from[c * layout.channel_stride];
      }
    }
  });
}

}  // namespace mxnet::cpu
