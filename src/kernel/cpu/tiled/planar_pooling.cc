// A vector holds neighbouring pixels of a line. The lines of each window are combined first, and
// then the columns of what that gives.
#include "kernel/cpu/tiled/planar_pooling.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/highway_targets.h"
#include "kernel/cpu/tiled/panel_product.h"
#include "kernel/cpu/window_span.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/planar_pooling.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

template <bool kIsMax>
class PlanePooler {
 public:
  explicit PlanePooler(const Pooling& pooling)
      : y_(pooling.axes[1]),
        x_(pooling.axes[2]),
        length_(std::max((RoundUp(x_.output, kLanes) * x_.stride) + x_.kernel,
                         x_.pad + RoundUp(x_.input, kLanes))),
        lines_(kBandLines * length_, kNeutral),
        widths_(RoundUp(x_.output, kLanes), 1),
        averages_(pooling.type == PoolType::kAverage),
        counts_padding_(pooling.counts_padding) {
    for (int64_t column = 0; column < x_.output; ++column) widths_[column] = Count(x_, column);
  }

  void Run(const float* plane, float* output) {
    // A band at a time, since a load that straddles two recent stores has to wait for both.
    for (int64_t first = 0; first < y_.output; first += kBandLines) {
      const int64_t count = std::min(kBandLines, y_.output - first);
      for (int64_t i = 0; i < count; ++i) {
        CombineLines(plane, WindowSpan(y_, first + i), &lines_[(i * length_) + x_.pad]);
      }
      for (int64_t i = 0; i < count; ++i) {
        CombineColumns(&lines_[i * length_], Count(y_, first + i),
                       output + ((first + i) * x_.output));
      }
    }
  }

 private:
  static constexpr int64_t kBandLines = 16;
  static constexpr float kNeutral = kIsMax ? std::numeric_limits<float>::lowest() : 0;

  HWY_INLINE static Vector Combine(Vector so_far, Vector value) {
    return kIsMax ? hn::IfThenElse(hn::Gt(value, so_far), value, so_far) : hn::Add(so_far, value);
  }

  // This axis's factor of what an average divides by.
  float Count(const WindowAxis& axis, int64_t index) const {
    const WindowSpan span(axis, index);
    return static_cast<float>(std::max<int64_t>(counts_padding_ ? span.padded_size : span.size, 1));
  }

  HWY_INLINE void CombineLines(const float* plane, WindowSpan window, float* result) const {
    const auto combined = [&](int64_t column, auto access) HWY_ATTR {
      Vector so_far = Splat(kNeutral);
      for (int64_t line = window.begin; line < window.begin + window.size; ++line) {
        so_far = Combine(so_far, access.Load(plane + (line * x_.input) + column));
      }
      return so_far;
    };
    int64_t column = 0;
    for (; column + kLanes <= x_.input; column += kLanes) {
      Whole().Store(combined(column, Whole()), result + column);
    }
    if (const size_t rest = x_.input - column; rest > 0) {
      const Vector values = combined(column, Part{rest});
      Whole().Store(hn::IfThenElse(hn::FirstN(Floats(), rest), values, Splat(kNeutral)),
                    result + column);
    }
  }

  HWY_INLINE Vector LoadStrided(const float* from) const {
#if HWY_TARGET != HWY_SCALAR
    if (x_.stride == 2) {
      return hn::ConcatEven(Floats(), Whole().Load(from + kLanes), Whole().Load(from));
    }
#endif
    return Whole().Load(from);
  }

  HWY_INLINE void CombineColumns(const float* line, float height, float* result) const {
    for (int64_t column = 0; column < x_.output; column += kLanes) {
      const float* const from = line + (column * x_.stride);
      Vector values = LoadStrided(from);
      for (int64_t tap = 1; tap < x_.kernel; ++tap)
        values = Combine(values, LoadStrided(from + tap));
      if (averages_) values = values / (Whole().Load(&widths_[column]) * Splat(height));
      if (column + kLanes <= x_.output) {
        Whole().Store(values, result + column);
      } else {
        Part{static_cast<size_t>(x_.output - column)}.Store(values, result + column);
      }
    }
  }

  WindowAxis y_;
  WindowAxis x_;
  int64_t length_;
  std::vector<float> lines_;  // With the padding on either side.
  std::vector<float> widths_;
  bool averages_;
  bool counts_padding_;
};

HWY_FLATTEN void PoolSomePlanes(const Pooling& pooling, const float* data, float* output,
                                int64_t begin, int64_t end) {
  const auto run = [&](auto pooler) HWY_ATTR {
    for (int64_t plane = begin; plane < end; ++plane) {
      pooler.Run(data + (plane * pooling.input_pixels()),
                 output + (plane * pooling.output_pixels()));
    }
  };
  if (pooling.type == PoolType::kMax) {
    run(PlanePooler<true>(pooling));
  } else {
    run(PlanePooler<false>(pooling));
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

bool SuitsPlanarPooling(const Pooling& pooling) {
  constexpr int64_t kMaxWidth = 1 << 16;  // Bounds a thread's band.
  const WindowAxis& x = pooling.axes[2];
  return x.stride <= 2 && x.output > 1 && x.input + x.pad <= kMaxWidth;
}

void PoolPlanes(const Pooling& pooling, const float* data, float* output) {
  ParallelFor(pooling.batch * pooling.channels, pooling.input_pixels(),
              [&](int64_t begin, int64_t end) {
                MXWEAVE_BEST_VERSION(PoolSomePlanes)(pooling, data, output, begin, end);
              });
}

}  // namespace mxnet::cpu
#endif
