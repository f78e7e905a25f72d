#include "kernel/cpu/pooling.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "kernel/cpu/vectorize.h"
#include "kernel/cpu/window_span.h"

namespace mxnet::cpu {
namespace {

// How many channels are pooled side by side.
constexpr int kWide = 32;
constexpr int kNarrow = 8;

// One window, in a few channels that are pooled side by side as lanes. Their count is fixed so that
// they stay in registers. Offsets count elements from the start of an array.
template <int kCount, bool kAdjacent>
struct Box {
  static constexpr int kLanes = kCount;

  int64_t input;
  int64_t output;
  int64_t input_plane;  // From one lane to the next, unless they are adjacent.
  int64_t output_plane;
  std::array<int64_t, 3> sizes;
  std::array<int64_t, 3> steps;
  int64_t count;  // What an average divides by.

  int64_t Output(int lane) const { return output + (lane * (kAdjacent ? 1 : output_plane)); }

  // Calls `visit(offset, lane)`, tap by tap.
  template <class Visit>
  void ForEachInput(const Visit& visit) const {
    for (int64_t z = 0; z < sizes[0]; ++z) {
      for (int64_t y = 0; y < sizes[1]; ++y) {
        for (int64_t x = 0; x < sizes[2]; ++x) {
          const int64_t tap = input + (z * steps[0]) + (y * steps[1]) + (x * steps[2]);
#pragma omp simd
          for (int lane = 0; lane < kLanes; ++lane) {
            visit(tap + (lane * (kAdjacent ? 1 : input_plane)), lane);
          }
        }
      }
    }
  }
};

// Runs `step` on each window of one image, in the channels from `channel` on.
template <class Step, int kLanes, bool kChannelsLast>
void RunChannels(const Pooling& pooling, int64_t image, int64_t channel, Step step) {
  const auto [z, y, x] = pooling.axes;
  const int64_t pixel = kChannelsLast ? pooling.channels : 1;
  const auto start = [&](int64_t pixels) {
    return (image * pooling.channels * pixels) + (channel * (kChannelsLast ? 1 : pixels));
  };
  const int64_t first = start(pooling.input_pixels());
  Box<kLanes, kChannelsLast> box = {.output = start(pooling.output_pixels()),
                                    .input_plane = pooling.input_pixels(),
                                    .output_plane = pooling.output_pixels(),
                                    .steps = {y.input * x.input * pixel, x.input * pixel, pixel}};
  for (int64_t row = 0; row < z.output * y.output; ++row) {
    const WindowSpan in_z(z, row / y.output);
    const WindowSpan in_y(y, row % y.output);
    for (int64_t column = 0; column < x.output; ++column, box.output += pixel) {
      const WindowSpan in_x(x, column);
      box.input = first + (in_z.begin * box.steps[0]) + (in_y.begin * box.steps[1]) +
                  (in_x.begin * box.steps[2]);
      box.sizes = {in_z.size, in_y.size, in_x.size};
      box.count = pooling.counts_padding ? in_z.padded_size * in_y.padded_size * in_x.padded_size
                                         : in_z.size * in_y.size * in_x.size;
      step(box);
    }
  }
}

// Runs the channels [begin, end) of one image. Only common steps in float32 get vector versions.
template <class Step, bool kChannelsLast>
void RunImage(const Pooling& pooling, int64_t image, int64_t begin, int64_t end, const Step& step) {
  const auto run = [&](auto kernel, int lanes) {
    for (; begin + lanes <= end; begin += lanes) kernel(pooling, image, begin, step);
  };
  if constexpr (Step::kVectorizes) {
    if constexpr (kChannelsLast) run(Vectorized<&RunChannels<Step, kWide, true>>(), kWide);
    run(Vectorized<&RunChannels<Step, kNarrow, kChannelsLast>>(), kNarrow);
  }
  run(&RunChannels<Step, 1, kChannelsLast>, 1);
}

// `cleared` is null, or is like the input and is zeroed piece by piece, which leaves it in cache.
template <class T, class Step>
void RunWindows(const Pooling& pooling, T* cleared, const Step& step) {
  // A piece is some channels of one image that lie together in memory.
  const int64_t width = pooling.channels_last ? pooling.channels : kNarrow;
  const int64_t per_image = (pooling.channels + width - 1) / width;
  const int64_t pixels = pooling.input_pixels();
  const auto run_pieces = [&](int64_t first, int64_t last) {
    for (int64_t piece = first; piece < last; ++piece) {
      const int64_t image = piece / per_image;
      const int64_t begin = piece % per_image * width;
      const int64_t end = std::min(begin + width, pooling.channels);
      if (cleared != nullptr) {
        std::fill_n(cleared + (((image * pooling.channels) + begin) * pixels),
                    (end - begin) * pixels, T{0});
      }
      if (pooling.channels_last) {
        RunImage<Step, true>(pooling, image, begin, end, step);
      } else {
        RunImage<Step, false>(pooling, image, begin, end, step);
      }
    }
  };
  ParallelFor(pooling.batch * per_image, width * (pixels + pooling.output_pixels()), run_pieces);
}

template <class T, class AnyBox>
std::array<T, AnyBox::kLanes> Maxima(const T* data, const AnyBox& box) {
  std::array<T, AnyBox::kLanes> maxima;
  maxima.fill(std::numeric_limits<T>::lowest());
  box.ForEachInput([&](int64_t at, int lane) {
    const T value = data[at];
    const T maximum = maxima[lane];
    maxima[lane] = value > maximum ? value : maximum;
  });
  return maxima;
}

template <class T>
T Scale(int64_t count, bool averages) {
  return averages && count > 0 ? 1 / static_cast<T>(count) : T{1};
}

template <class T>
struct MaxStep {
  static constexpr bool kVectorizes = std::is_same_v<T, float>;
  const T* data;
  T* output;

  template <class AnyBox>
  void operator()(const AnyBox& box) const {
    const auto maxima = Maxima(data, box);
    for (int lane = 0; lane < AnyBox::kLanes; ++lane) output[box.Output(lane)] = maxima[lane];
  }
};

template <class T>
struct SumStep {
  static constexpr bool kVectorizes = std::is_same_v<T, float>;
  const T* data;
  T* output;
  bool averages;

  template <class AnyBox>
  void operator()(const AnyBox& box) const {
    std::array<double, AnyBox::kLanes> sums = {};  // A global window can be very large.
    box.ForEachInput([&](int64_t at, int lane) { sums[lane] += data[at]; });
    const auto scale = Scale<double>(box.count, averages);
    for (int lane = 0; lane < AnyBox::kLanes; ++lane) {
      output[box.Output(lane)] = static_cast<T>(sums[lane] * scale);
    }
  }
};

// For a power of 2 or 3. As in MXNet, odd powers keep their sign.
template <class T>
struct NormStep {
  static constexpr bool kVectorizes = false;
  const T* data;
  T* output;
  bool cubes;

  template <bool kAdjacent>
  void operator()(const Box<1, kAdjacent>& box) const {
    double sum = 0;
    box.ForEachInput([&](int64_t at, int /*lane*/) {
      const double value = data[at];
      sum += value * value * (cubes ? value : 1);
    });
    output[box.output] = static_cast<T>(cubes ? std::cbrt(sum) : std::sqrt(sum));
  }
};

template <class T>
struct SpreadStep {
  static constexpr bool kVectorizes = std::is_same_v<T, float>;
  const T* values;
  T* result;
  bool averages;

  template <class AnyBox>
  void operator()(const AnyBox& box) const {
    const T scale = Scale<T>(box.count, averages);
    std::array<T, AnyBox::kLanes> shares;
    for (int lane = 0; lane < AnyBox::kLanes; ++lane)
      shares[lane] = values[box.Output(lane)] * scale;
    box.ForEachInput([&](int64_t at, int lane) { result[at] += shares[lane]; });
  }
};

template <class T>
struct ScatterStep {
  static constexpr bool kVectorizes = std::is_same_v<T, float>;
  const T* values;
  const T* data;
  T* result;

  template <class AnyBox>
  void operator()(const AnyBox& box) const {
    // Masks, because a compiler may turn a choice into a branch, which would be unpredictable.
    using Bits = std::conditional_t<std::is_same_v<T, float>, uint32_t, uint64_t>;
    const auto maxima = Maxima(data, box);
    std::array<Bits, AnyBox::kLanes> undelivered;
    for (int lane = 0; lane < AnyBox::kLanes; ++lane) {
      undelivered[lane] = std::bit_cast<Bits>(values[box.Output(lane)]);
    }
    box.ForEachInput([&](int64_t at, int lane) {
      const Bits delivered = undelivered[lane] & -static_cast<Bits>(data[at] == maxima[lane]);
      result[at] += std::bit_cast<T>(delivered);
      undelivered[lane] ^= delivered;
    });
  }
};

template <class T>
struct GatherStep {
  static constexpr bool kVectorizes = false;
  const T* values;
  const T* data;
  T* result;

  template <bool kAdjacent>
  void operator()(const Box<1, kAdjacent>& box) const {
    const T maximum = Maxima(data, box)[0];
    int64_t place = -1;
    box.ForEachInput([&](int64_t at, int /*lane*/) {
      if (place < 0 && data[at] == maximum) place = at;
    });
    result[box.output] = place < 0 ? T{0} : values[place];
  }
};

}  // namespace

void Pool(const Pooling& pooling, const Tensor& data, const Tensor& output) {
  DispatchReal(data.dtype, [&]<class T>(T) {
    const T* from = data.data<T>();
    T* to = output.data<T>();
    if (pooling.type == PoolType::kMax) {
      RunWindows<T>(pooling, nullptr, MaxStep<T>{from, to});
    } else if (pooling.type == PoolType::kLp && pooling.power > 1) {
      RunWindows<T>(pooling, nullptr, NormStep<T>{from, to, pooling.power == 3});
    } else {
      RunWindows<T>(pooling, nullptr, SumStep<T>{from, to, pooling.type == PoolType::kAverage});
    }
  });
}

void SpreadOverWindows(const Pooling& pooling, const Tensor& values, const Tensor& result) {
  DispatchReal(values.dtype, [&]<class T>(T) {
    RunWindows(
        pooling, result.data<T>(),
        SpreadStep<T>{values.data<T>(), result.data<T>(), pooling.type == PoolType::kAverage});
  });
}

void ScatterToMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                     const Tensor& result) {
  DispatchReal(data.dtype, [&]<class T>(T) {
    RunWindows(pooling, result.data<T>(),
               ScatterStep<T>{values.data<T>(), data.data<T>(), result.data<T>()});
  });
}

void GatherFromMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                      const Tensor& result) {
  DispatchReal(data.dtype, [&]<class T>(T) {
    RunWindows<T>(pooling, nullptr,
                  GatherStep<T>{values.data<T>(), data.data<T>(), result.data<T>()});
  });
}

}  // namespace mxnet::cpu
