#include "kernel/cpu/tiled/pooling_gradient.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/pooling_gradient.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/maxima-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {
namespace {

void AcrossChannels(const Pooling& pooling, const float* grad, const float* data, float* result,
                    Scratch scratch) {
  const int64_t channels = pooling.channels;
  const int64_t padded = WinnersPerWindow(channels);
  const storage::Buffer buffer = scratch.Take(pooling.batch * pooling.output_pixels() * padded);
  auto* const winners = buffer.data<uint8_t>();
  const auto find = [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      FindMaxima(
          pooling, row, data,
          [](int64_t /*c*/, auto /*access*/) { return [](Vector x) HWY_ATTR { return x; }; },
          [=](int64_t window, int64_t c, auto /*access*/, const FirstMaximum& maximum)
              HWY_ATTR { StoreWinners(maximum.tap, winners + (window * padded) + c); });
    }
  };
  const auto [z, y, x] = pooling.axes;
  ParallelFor(pooling.batch * y.output, x.output * pooling.taps() * channels, find);

  const std::vector<Interval> rows = CoveringWindows(y);
  const std::vector<Interval> columns = CoveringWindows(x);
  const PooledGradient pooled = {pooling, grad, winners, rows.data(), columns.data()};
  const auto collect = [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      CollectGradients(pooled, row,
                       [=](int64_t at, int64_t /*c*/, auto access, Vector sum)
                           HWY_ATTR { access.Store(sum, result + at); });
    }
  };
  ParallelFor(pooling.batch * y.input, x.input * channels, collect);
}

// A plane whose rows are padded with NaN and dealt into one line for each remainder of the stride.
// The same tap of neighbouring windows then lies side by side.
class DealtPlane {
 public:
  DealtPlane(const Pooling& pooling, Scratch scratch)
      : y_(pooling.axes[1]),
        x_(pooling.axes[2]),
        line_(std::max(x_.output + (x_.kernel / x_.stride), (x_.pad + x_.input) / x_.stride) +
              kLanes),
        buffer_(scratch.Take<float>(y_.input * x_.stride * line_)) {
    std::fill_n(buffer_.data<float>(), y_.input * x_.stride * line_,
                std::numeric_limits<float>::quiet_NaN());
    for (int64_t j = 0; j < std::max(x_.kernel, x_.pad + x_.stride); ++j) {
      places_.push_back((j % x_.stride * line_) + (j / x_.stride));
    }
  }

  void Deal(const float* plane) {
    for (int64_t row = 0; row < y_.input; ++row, plane += x_.input) {
      int64_t done = 0;  // Of each line.
      if (x_.stride == 2) {
        for (; (done + kLanes) * 2 <= x_.input; done += kLanes) {
          Vector even;
          Vector odd;
          hn::LoadInterleaved2(Floats(), plane + (done * 2), even, odd);
          Whole().Store(even, At(row, x_.pad) + done);
          Whole().Store(odd, At(row, x_.pad + 1) + done);
        }
      }
      for (int64_t first = 0; first < x_.stride; ++first) {
        float* to = At(row, x_.pad + first) + done;
        for (int64_t i = first + (done * x_.stride); i < x_.input; i += x_.stride) *to++ = plane[i];
      }
    }
  }

  void Scatter(const float* grad, float* result) const {
    std::fill_n(result, y_.input * x_.input, 0.0F);
    for (int64_t row = 0; row < y_.output; ++row, grad += x_.output) {
      for (int64_t column = 0; column < x_.output; column += kLanes) {
        std::array<int32_t, kLanes> offsets;
        hn::StoreU(Winners(row, column), Ints(), offsets.data());
        int64_t corner = (((row * y_.stride) - y_.pad) * x_.input) + (column * x_.stride) - x_.pad;
        const int64_t count = std::min<int64_t>(kLanes, x_.output - column);
        for (int64_t i = 0; i < count; ++i, corner += x_.stride) {
          if (offsets[i] >= 0) result[corner + offsets[i]] += grad[column + i];
        }
      }
    }
  }

 private:
  // `column` counts the padding.
  float* At(int64_t row, int64_t column) const {
    return buffer_.data<float>() + (row * x_.stride * line_) + places_[column];
  }

  // For a vector of windows, how far each one's maximum is from its corner, or else -1.
  HWY_INLINE TapVector Winners(int64_t row, int64_t column) const {
    const Interval down = TapsInside(y_, row);
    FirstMaximum maximum;
    maximum.tap = SplatTap(-1);
    for (int64_t i = down.begin; i < down.end; ++i) {
      for (int64_t j = 0; j < x_.kernel; ++j) {
        const Vector value = Whole().Load(At((row * y_.stride) - y_.pad + i, j) + column);
        maximum.Offer(value, value, SplatTap((i * x_.input) + j));
      }
    }
    return maximum.tap;
  }

  WindowAxis y_;
  WindowAxis x_;
  int64_t line_;
  storage::Buffer buffer_;
  std::vector<int64_t> places_;
};

void AlongRows(const Pooling& pooling, const float* grad, const float* data, float* result,
               Scratch scratch) {
  const int64_t pixels = pooling.input_pixels();
  ParallelFor(
      pooling.batch * pooling.channels, 2 * pixels, [&](int64_t begin, int64_t end) HWY_ATTR {
        DealtPlane dealt(pooling, scratch);
        for (int64_t plane = begin; plane < end; ++plane) {
          dealt.Deal(data + (plane * pixels));
          dealt.Scatter(grad + (plane * pooling.output_pixels()), result + (plane * pixels));
        }
      });
}

}  // namespace
}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

bool SuitsMaxPoolGradient(const Pooling& pooling) {
  constexpr int64_t kFewestLanes = 4;
  if (!HasWinners(pooling)) return false;
  if (pooling.channels_last) return pooling.channels >= kFewestLanes;
  // A dealt row stays about as long as the row itself, and offsets within a window have 32 bits.
  const WindowAxis& x = pooling.axes[2];
  return x.output >= kFewestLanes && x.stride <= x.kernel && x.pad <= x.kernel &&
         x.input < INT32_MAX / (kNoWinner + 1);
}

void MaxPoolGradient(const Pooling& pooling, const float* grad, const float* data, float* result,
                     Scratch scratch) {
  const auto kernel = pooling.channels_last ? MXWEAVE_BEST_VERSION(AcrossChannels)
                                            : MXWEAVE_BEST_VERSION(AlongRows);
  kernel(pooling, grad, data, result, scratch);
}

}  // namespace mxnet::cpu
#endif
