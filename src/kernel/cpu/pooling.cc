#include "kernel/cpu/pooling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {
namespace {

// The images are planes of pixels, and each pixel is a run of lanes that are pooled side by side:
// all the channels if they are last, and otherwise just one.
int64_t NumPlanes(const Pooling& pooling) {
  return pooling.channels_last ? pooling.batch : pooling.batch * pooling.channels;
}
int64_t NumLanes(const Pooling& pooling) { return pooling.channels_last ? pooling.channels : 1; }

// The part of a window that is inside the image, along one axis.
struct Span {
  Span(const WindowAxis& axis, int64_t output) {
    const int64_t start = (output * axis.stride) - axis.pad;
    begin = std::max<int64_t>(start, 0);
    size = std::max<int64_t>(std::min(start + axis.kernel, axis.input) - begin, 0);
    padded_size = std::min(axis.kernel, axis.input + axis.pad - start);
  }

  int64_t begin;
  int64_t size;
  int64_t padded_size;
};

// One window. Offsets count elements from the start of the array.
struct Box {
  int64_t input;
  int64_t output;
  std::array<int64_t, 3> sizes;
  std::array<int64_t, 3> steps;
  int64_t count;  // What an average divides by.

  template <class Visit>
  void ForEachTap(const Visit& visit) const {
    for (int64_t z = 0; z < sizes[0]; ++z) {
      for (int64_t y = 0; y < sizes[1]; ++y) {
        const int64_t row = input + (z * steps[0]) + (y * steps[1]);
        for (int64_t x = 0; x < sizes[2]; ++x) visit(row + (x * steps[2]));
      }
    }
  }
};

// Calls `step.Run<lanes>(box)` for each window of a plane. A fixed count of lanes stays in
// registers.
template <class Step>
void RunPlane(const Pooling& pooling, int64_t plane, Step step) {
  constexpr int kWide = 32;
  constexpr int kNarrow = 8;
  const auto [z, y, x] = pooling.axes;
  const int64_t lanes = NumLanes(pooling);
  Box box = {.output = plane * pooling.output_pixels() * lanes,
             .steps = {y.input * x.input * lanes, x.input * lanes, lanes}};
  for (int64_t row = 0; row < z.output * y.output; ++row) {
    const Span in_z(z, row / y.output);
    const Span in_y(y, row % y.output);
    const int64_t first = ((((plane * z.input) + in_z.begin) * y.input) + in_y.begin) * x.input;
    for (int64_t column = 0; column < x.output; ++column) {
      const Span in_x(x, column);
      box.input = (first + in_x.begin) * lanes;
      box.sizes = {in_z.size, in_y.size, in_x.size};
      box.count = pooling.counts_padding ? in_z.padded_size * in_y.padded_size * in_x.padded_size
                                         : in_z.size * in_y.size * in_x.size;
      int64_t left = lanes;
      const auto run = [&]<int kLanes>() {
        for (; left >= kLanes; left -= kLanes, box.input += kLanes, box.output += kLanes) {
          step.template Run<kLanes>(box);
        }
      };
      if constexpr (Step::kVectorizes) {
        run.template operator()<kWide>();
        run.template operator()<kNarrow>();
      }
      run.template operator()<1>();
    }
  }
}

// `cleared` is null, or has the input's shape and is zeroed a plane at a time, while it is in
// cache.
template <class T, class Step>
void RunPlanes(const Pooling& pooling, T* cleared, const Step& step) {
  const int64_t plane_size = pooling.input_pixels() * NumLanes(pooling);
  const int64_t work = plane_size + (pooling.output_pixels() * NumLanes(pooling));
  ParallelFor(NumPlanes(pooling), work, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      if (cleared != nullptr) std::fill_n(cleared + (plane * plane_size), plane_size, T{0});
      if constexpr (Step::kVectorizes) {
        Vectorized<&RunPlane<Step>>()(pooling, plane, step);
      } else {
        RunPlane(pooling, plane, step);
      }
    }
  });
}

template <int kLanes, class T>
std::array<T, kLanes> Maxima(const T* data, const Box& box) {
  std::array<T, kLanes> maxima;
  maxima.fill(std::numeric_limits<T>::lowest());
  box.ForEachTap([&](int64_t tap) {
#pragma omp simd
    for (int i = 0; i < kLanes; ++i)
      maxima[i] = data[tap + i] > maxima[i] ? data[tap + i] : maxima[i];
  });
  return maxima;
}

template <class T>
T Scale(const Box& box, bool averages) {
  return averages && box.count > 0 ? 1 / static_cast<T>(box.count) : T{1};
}

template <class T>
struct MaxStep {
  static constexpr bool kVectorizes = std::is_same_v<T, float>;
  const T* data;
  T* output;

  template <int kLanes>
  void Run(const Box& box) const {
    std::ranges::copy(Maxima<kLanes>(data, box), output + box.output);
  }
};

template <class T>
struct SumStep {
  static constexpr bool kVectorizes = std::is_same_v<T, float>;
  const T* data;
  T* output;
  bool averages;

  template <int kLanes>
  void Run(const Box& box) const {
    std::array<double, kLanes> sums = {};  // A global window can be very large.
    box.ForEachTap([&](int64_t tap) {
      for (int i = 0; i < kLanes; ++i) sums[i] += data[tap + i];
    });
    const auto scale = Scale<double>(box, averages);
    for (int i = 0; i < kLanes; ++i) output[box.output + i] = static_cast<T>(sums[i] * scale);
  }
};

// For a power of 2 or 3. As in MXNet, odd powers keep their sign.
template <class T>
struct NormStep {
  static constexpr bool kVectorizes = false;
  const T* data;
  T* output;
  bool cubes;

  template <int kLanes>
  void Run(const Box& box) const {
    double sum = 0;
    box.ForEachTap([&](int64_t tap) {
      const double value = data[tap];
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

  template <int kLanes>
  void Run(const Box& box) const {
    const T scale = Scale<T>(box, averages);
    std::array<T, kLanes> shares;
    for (int i = 0; i < kLanes; ++i) shares[i] = values[box.output + i] * scale;
    box.ForEachTap([&](int64_t tap) {
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) result[tap + i] += shares[i];
    });
  }
};

template <class T>
struct ScatterStep {
  static constexpr bool kVectorizes = std::is_same_v<T, float>;
  const T* values;
  const T* data;
  T* result;

  template <int kLanes>
  void Run(const Box& box) const {
    const std::array<T, kLanes> maxima = Maxima<kLanes>(data, box);
    std::array<T, kLanes> undelivered;
    std::copy_n(values + box.output, kLanes, undelivered.begin());
    box.ForEachTap([&](int64_t tap) {
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) {
        const bool here = data[tap + i] == maxima[i];
        result[tap + i] += here ? undelivered[i] : T{0};
        undelivered[i] = here ? T{0} : undelivered[i];
      }
    });
  }
};

template <class T>
struct GatherStep {
  static constexpr bool kVectorizes = false;
  const T* values;
  const T* data;
  T* result;

  template <int kLanes>
  void Run(const Box& box) const {
    const T maximum = Maxima<1>(data, box)[0];
    int64_t place = -1;
    box.ForEachTap([&](int64_t tap) {
      if (place < 0 && data[tap] == maximum) place = tap;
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
      RunPlanes<T>(pooling, nullptr, MaxStep<T>{from, to});
    } else if (pooling.type == PoolType::kLp && pooling.power > 1) {
      RunPlanes<T>(pooling, nullptr, NormStep<T>{from, to, pooling.power == 3});
    } else {
      RunPlanes<T>(pooling, nullptr, SumStep<T>{from, to, pooling.type == PoolType::kAverage});
    }
  });
}

void SpreadOverWindows(const Pooling& pooling, const Tensor& values, const Tensor& result) {
  DispatchReal(values.dtype, [&]<class T>(T) {
    RunPlanes(
        pooling, result.data<T>(),
        SpreadStep<T>{values.data<T>(), result.data<T>(), pooling.type == PoolType::kAverage});
  });
}

void ScatterToMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                     const Tensor& result) {
  DispatchReal(data.dtype, [&]<class T>(T) {
    RunPlanes(pooling, result.data<T>(),
              ScatterStep<T>{values.data<T>(), data.data<T>(), result.data<T>()});
  });
}

void GatherFromMaxima(const Pooling& pooling, const Tensor& values, const Tensor& data,
                      const Tensor& result) {
  DispatchReal(data.dtype, [&]<class T>(T) {
    RunPlanes<T>(pooling, nullptr,
                 GatherStep<T>{values.data<T>(), data.data<T>(), result.data<T>()});
  });
}

}  // namespace mxnet::cpu
