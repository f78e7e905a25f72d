// Finding the maxima of channels-last images, and sending gradients back to them, a row at a time.
// Rows are counted through the whole batch. Highway includes this once for each target.
#if defined(MXWEAVE_KERNEL_CPU_TILED_MAXIMA_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef MXWEAVE_KERNEL_CPU_TILED_MAXIMA_INL_H_
#undef MXWEAVE_KERNEL_CPU_TILED_MAXIMA_INL_H_
#else
#define MXWEAVE_KERNEL_CPU_TILED_MAXIMA_INL_H_
#endif

#include <hwy/cache_control.h>

#include <array>
#include <limits>
#include <span>

#include "kernel/cpu/tiled/lanes-inl.h"
#include "kernel/cpu/tiled/maxima.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

using Ints = hn::RebindToSigned<Floats>;
using Bytes = hn::Rebind<uint8_t, Floats>;
using TapVector = hn::Vec<Ints>;
static_assert(WinnersPerWindow(1) % kLanes == 0);

// In floats. The processor's own prefetching loses track of several interleaved rows.
constexpr int64_t kPrefetchDistance = 512;

HWY_INLINE TapVector SplatTap(int64_t tap) { return hn::Set(Ints(), static_cast<int32_t>(tap)); }

HWY_INLINE TapVector LoadWinners(const uint8_t* from) {
  return hn::PromoteTo(Ints(), hn::LoadU(Bytes(), from));
}

HWY_INLINE void StoreWinners(TapVector taps, uint8_t* to) {
  hn::StoreU(hn::DemoteTo(Bytes(), taps), Bytes(), to);
}

// Calls `body(channel, access)` for each vector of channels.
template <class Body>
HWY_INLINE void ForEachChannelVector(int64_t channels, const Body& body) {
  int64_t channel = 0;
  for (; channel + kLanes <= channels; channel += kLanes) body(channel, Whole());
  if (channel < channels) body(channel, Part{static_cast<size_t>(channels - channel)});
}

// Offered a window's taps in order, it ends with the first maximum. NaN and -infinity never win.
struct FirstMaximum {
  Vector key;
  Vector value;
  TapVector tap;

  HWY_INLINE FirstMaximum()
      : key(Splat(-std::numeric_limits<float>::infinity())),
        value(Splat(0)),
        tap(SplatTap(kNoWinner)) {}

  HWY_INLINE void Offer(Vector new_key, Vector new_value, TapVector new_tap) {
    const auto wins = hn::Gt(new_key, key);
    key = hn::IfThenElse(wins, new_key, key);
    value = hn::IfThenElse(wins, new_value, value);
    tap = hn::IfThenElse(hn::RebindMask(Ints(), wins), new_tap, tap);
  }
};

// For one row of windows, calls `take(window, channel, access, maximum)` for each vector of
// channels. Values are compared by `key_for(channel, access)(value)`.
template <class KeyFor, class Take>
HWY_INLINE void FindMaxima(const Pooling& pooling, int64_t row, const float* data,
                           const KeyFor& key_for, const Take& take) {
  const WindowAxis y = pooling.axes[1];
  const WindowAxis x = pooling.axes[2];
  const int64_t channels = pooling.channels;
  const int64_t line = x.input * channels;
  const Interval down = TapsInside(y, row % y.output);
  const int64_t top = (row / y.output * y.input) + (row % y.output * y.stride) - y.pad;
  for (int64_t column = 0; column < x.output; ++column) {
    const Interval across = TapsInside(x, column);
    const int64_t corner = (top * line) + (((column * x.stride) - x.pad) * channels);
    ForEachChannelVector(channels, [&](int64_t c, auto access) HWY_ATTR {
      const auto key_of = key_for(c, access);
      FirstMaximum maximum;
      for (int64_t i = down.begin; i < down.end; ++i) {
        for (int64_t j = across.begin; j < across.end; ++j) {
          const float* const tap = data + (corner + (i * line) + (j * channels) + c);
          hwy::Prefetch(tap + kPrefetchDistance);
          const Vector value = access.Load(tap);
          maximum.Offer(key_of(value), value, SplatTap((i * x.kernel) + j));
        }
      }
      take((row * x.output) + column, c, access, maximum);
    });
  }
}

// The gradient of a max pooling's output, and where it goes.
struct PooledGradient {
  const Pooling& pooling;
  const float* grad;
  const uint8_t* winners;
  const Interval* rows;  // As CoveringWindows gives them.
  const Interval* columns;
};

// CollectGradients, where windows lie side by side, so that each pixel is in exactly one.
template <class Take>
HWY_INLINE void CollectFromTiles(const PooledGradient& pooled, int64_t row, const Take& take) {
  const WindowAxis y = pooled.pooling.axes[1];
  const WindowAxis x = pooled.pooling.axes[2];
  const int64_t channels = pooled.pooling.channels;
  const int64_t padded = WinnersPerWindow(channels);
  const int64_t first_window = row / y.kernel * x.output;
  const int64_t first_tap = row % y.kernel * x.kernel;
  const float* grad = pooled.grad + (first_window * channels);
  const uint8_t* winners = pooled.winners + (first_window * padded);
  int64_t at = row * x.input * channels;
  for (int64_t column = 0; column < x.output; ++column, grad += channels, winners += padded) {
    for (int64_t j = 0; j < x.kernel; ++j, at += channels) {
      const TapVector tap = SplatTap(first_tap + j);
      ForEachChannelVector(channels, [&](int64_t c, auto access) HWY_ATTR {
        const auto won = hn::RebindMask(Floats(), hn::Eq(LoadWinners(winners + c), tap));
        take(at + c, c, access, hn::IfThenElseZero(won, access.Load(grad + c)));
      });
    }
  }
}

// For one row of pixels, calls `take(offset, channel, access, gradient)` for each vector of
// channels. Each pixel collects from the windows that it won, so no place is written twice.
template <class Take>
HWY_INLINE void CollectGradients(const PooledGradient& pooled, int64_t row, const Take& take) {
  const WindowAxis y = pooled.pooling.axes[1];
  const WindowAxis x = pooled.pooling.axes[2];
  if (IsTiled(y) && IsTiled(x)) {
    CollectFromTiles(pooled, row, take);
    return;
  }
  const int64_t channels = pooled.pooling.channels;
  const int64_t padded = WinnersPerWindow(channels);
  const int64_t first_row = row / y.input * y.output;
  const int64_t place = row % y.input;
  const Interval down = pooled.rows[place];
  struct Source {
    const float* grad;
    const uint8_t* winners;
    int64_t tap;
  };
  std::array<Source, kNoWinner> sources;  // Each has the pixel at another tap.
  for (int64_t column = 0; column < x.input; ++column) {
    const Interval across = pooled.columns[column];
    size_t count = 0;
    for (int64_t i = down.begin; i < down.end; ++i) {
      const int64_t tap = ((place + y.pad - (i * y.stride)) * x.kernel) + column + x.pad;
      for (int64_t j = across.begin; j < across.end; ++j) {
        const int64_t window = ((first_row + i) * x.output) + j;
        sources[count++] = {pooled.grad + (window * channels), pooled.winners + (window * padded),
                            tap - (j * x.stride)};
      }
    }
    ForEachChannelVector(channels, [&](int64_t c, auto access) HWY_ATTR {
      Vector sum = Splat(0);
      for (const Source& source : std::span(sources).first(count)) {
        const auto won = hn::Eq(LoadWinners(source.winners + c), SplatTap(source.tap));
        sum =
            hn::MaskedAddOr(sum, hn::RebindMask(Floats(), won), sum, access.Load(source.grad + c));
      }
      take((((row * x.input) + column) * channels) + c, c, access, sum);
    });
  }
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
