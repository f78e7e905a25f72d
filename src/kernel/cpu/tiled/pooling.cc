#include "kernel/cpu/tiled/pooling.h"

#include <algorithm>
#include <limits>

#include "base/parallel.h"
#include "kernel/cpu/highway_targets.h"
#include "kernel/cpu/tiled/convolution.h"
#include "kernel/cpu/tiled/panel_product.h"
#include "kernel/cpu/tiled/planar_pooling.h"
#include "kernel/cpu/window_span.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/pooling.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

// The part of a window that is inside the image.
struct Patch {
  const float* corner;
  int64_t height;
  int64_t width;
  int64_t line_stride;
  int64_t pixel_stride;
  float scale;
  float* result;
};

template <bool kIsMax, int kVectors, class Access>
HWY_INLINE void PoolChannels(const Patch& patch, int64_t channel, Access access) {
  Vector results[kVectors];
#pragma GCC unroll 4
  for (Vector& result : results) result = Splat(kIsMax ? std::numeric_limits<float>::lowest() : 0);
  for (int64_t y = 0; y < patch.height; ++y) {
    // A sum for each line keeps the error of a large window small.
    Vector line[kVectors];
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) line[i] = kIsMax ? results[i] : Splat(0);
    const float* from = patch.corner + (y * patch.line_stride) + channel;
    for (int64_t x = 0; x < patch.width; ++x, from += patch.pixel_stride) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < kVectors; ++i) {
        const Vector value = access.Load(from + (i * kLanes));
        line[i] = kIsMax ? hn::IfThenElse(hn::Gt(value, line[i]), value, line[i])
                         : hn::Add(line[i], value);
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) results[i] = kIsMax ? line[i] : hn::Add(results[i], line[i]);
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < kVectors; ++i) {
    access.Store(kIsMax ? results[i] : hn::Mul(results[i], Splat(patch.scale)),
                 patch.result + channel + (i * kLanes));
  }
}

template <bool kIsMax>
HWY_INLINE void PoolPatch(const Patch& patch, int64_t begin, int64_t end) {
  constexpr int64_t kWide = int64_t{4} * kLanes;
  for (; begin + kWide <= end; begin += kWide) PoolChannels<kIsMax, 4>(patch, begin, Whole());
  for (; begin + kLanes <= end; begin += kLanes) PoolChannels<kIsMax, 1>(patch, begin, Whole());
  if (begin < end) PoolChannels<kIsMax, 1>(patch, begin, Part{static_cast<size_t>(end - begin)});
}

// The channels [begin, end) of one line of the output, counted through the whole batch.
void PoolLine(const Pooling& pooling, const float* data, float* output, int64_t line, int64_t begin,
              int64_t end) {
  const WindowAxis y = pooling.axes[1];
  const WindowAxis x = pooling.axes[2];
  const PoolType type = pooling.type;
  const WindowSpan in_y(y, line % y.output);
  Patch patch = {.height = in_y.size,
                 .line_stride = x.input * pooling.channels,
                 .pixel_stride = pooling.channels,
                 .scale = 1,
                 .result = output + (line * x.output * pooling.channels)};
  data += ((line / y.output * y.input) + std::min(in_y.begin, y.input - 1)) * patch.line_stride;
  for (int64_t column = 0; column < x.output; ++column, patch.result += patch.pixel_stride) {
    const WindowSpan in_x(x, column);
    patch.corner = data + (std::min(in_x.begin, x.input - 1) * patch.pixel_stride);
    patch.width = in_x.size;
    if (type == PoolType::kMax) {
      PoolPatch<true>(patch, begin, end);
      continue;
    }
    if (type == PoolType::kAverage) {
      const int64_t count =
          pooling.counts_padding ? in_y.padded_size * in_x.padded_size : in_y.size * in_x.size;
      patch.scale = count > 0 ? 1 / static_cast<float>(count) : 1;
    }
    PoolPatch<false>(patch, begin, end);
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {
namespace {

void PoolLines(const Pooling& pooling, const float* data, float* output) {
  const auto pool = MXWEAVE_BEST_VERSION(PoolLine);
  const int64_t lines = pooling.batch * pooling.axes[1].output;
  // Threads share the channels only if there are too few lines, as in global pooling.
  const int64_t width = RoundUp(DivideUp(pooling.channels, DivideUp(AvailableThreads(), lines)),
                                Panels(pooling.channels).lanes);
  const int64_t pieces = DivideUp(pooling.channels, width);
  const int64_t work = pooling.axes[2].output * width * DivideUp(pooling.taps(), 2);
  ParallelFor(lines * pieces, work, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t channel = i % pieces * width;
      pool(pooling, data, output, i / pieces, channel, std::min(channel + width, pooling.channels));
    }
  });
}

}  // namespace
}  // namespace mxnet::cpu

namespace mxnet::tiled {

bool SuitsPooling(const Pooling& pooling) {
  constexpr int64_t kMaxSide = 1024;  // Longer sums need more than float32.
  return IsEnabled() && (pooling.channels_last || cpu::SuitsPlanarPooling(pooling)) &&
         pooling.rank < Window::kMaxRank && pooling.type != PoolType::kLp &&
         std::max(pooling.axes[1].kernel, pooling.axes[2].kernel) <= kMaxSide;
}

void Pool(const Pooling& pooling, const float* data, float* output) {
  (pooling.channels_last ? cpu::PoolLines : cpu::PoolPlanes)(pooling, data, output);
}

}  // namespace mxnet::tiled
#endif
