// Either direction is one pass that sums and one that writes. With the channels last, vectors run
// across the channels, and otherwise along each of them.
#include "kernel/cpu/batch_norm.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {
namespace {

// Terms are added in their own type for this long, and then to a double.
constexpr int64_t kRowsPerRun = 32;
constexpr int64_t kElementsPerRun = 512;
// Fixed, so that the sums do not depend on the number of threads.
constexpr int64_t kMaxParts = 64;

// An array, less a value for each channel.
template <class T>
struct Centered {
  const T* values;
  const T* centers;
};

struct Sums {
  double left = 0;
  double product = 0;
};

template <class T>
void SumRows(Centered<T> left, Centered<T> right, int64_t channels, int64_t begin, int64_t end,
             Sums* sums) {
  std::vector<T> run_left(channels);
  std::vector<T> run_product(channels);
  for (int64_t row = begin; row < end; ++row) {
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) {
      const T term = left.values[(row * channels) + c] - left.centers[c];
      run_left[c] += term;
      run_product[c] += term * (right.values[(row * channels) + c] - right.centers[c]);
    }
    if ((row + 1) % kRowsPerRun != 0 && row + 1 != end) continue;
    for (int64_t c = 0; c < channels; ++c) {
      sums[c].left += std::exchange(run_left[c], 0);
      sums[c].product += std::exchange(run_product[c], 0);
    }
  }
}

template <class T>
Sums SumChannel(Centered<T> left, Centered<T> right, AxisView view, int64_t channel) {
  Sums sums;
  for (int64_t outer = 0; outer < view.outer; ++outer) {
    const int64_t begin = ((outer * view.length) + channel) * view.inner;
    for (int64_t run = begin; run < begin + view.inner; run += kElementsPerRun) {
      const int64_t end = std::min(run + kElementsPerRun, begin + view.inner);
      T run_left = 0;
      T run_product = 0;
#pragma omp simd reduction(+ : run_left, run_product)
      for (int64_t i = run; i < end; ++i) {
        const T term = left.values[i] - left.centers[channel];
        run_left += term;
        run_product += term * (right.values[i] - right.centers[channel]);
      }
      sums.left += run_left;
      sums.product += run_product;
    }
  }
  return sums;
}

// For each channel, the sum of `left` and the sum of `left * right`.
template <class T>
std::vector<Sums> SumChannels(Centered<T> left, Centered<T> right, AxisView view) {
  const int64_t channels = view.length;
  if (view.inner == 0) return std::vector<Sums>(channels);  // However many rows there are.
  if (view.inner != 1) {
    std::vector<Sums> sums(channels);
    ParallelFor(channels, view.outer * view.inner, [&](int64_t begin, int64_t end) {
      for (int64_t c = begin; c < end; ++c)
        sums[c] = Vectorized<&SumChannel<T>>()(left, right, view, c);
    });
    return sums;
  }
  const int64_t parts = std::clamp<int64_t>(view.outer / (2 * kRowsPerRun), 1, kMaxParts);
  std::vector<Sums> sums(parts * channels);
  ParallelFor(parts, view.outer / parts * channels, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      Vectorized<&SumRows<T>>()(left, right, channels, view.outer * part / parts,
                                view.outer * (part + 1) / parts, &sums[part * channels]);
    }
  });
  for (int64_t part = 1; part < parts; ++part) {
    for (int64_t c = 0; c < channels; ++c) {
      sums[c].left += sums[(part * channels) + c].left;
      sums[c].product += sums[(part * channels) + c].product;
    }
  }
  sums.resize(channels);
  return sums;
}

// Sets each element of a range of the view's rows to `formula(index, channel)`.
template <class T, class Formula>
void MapRows(AxisView view, int64_t begin, int64_t end, T* result, Formula formula) {
  for (int64_t row = begin; row < end; ++row) {
    if (view.inner == 1) {
      const int64_t first = row * view.length;
#pragma omp simd
      for (int64_t c = 0; c < view.length; ++c) result[first + c] = formula(first + c, c);
    } else {
      const int64_t channel = row % view.length;
#pragma omp simd
      for (int64_t i = row * view.inner; i < (row + 1) * view.inner; ++i) {
        result[i] = formula(i, channel);
      }
    }
  }
}

template <class T, class Formula>
void Map(AxisView view, T* result, const Formula& formula) {
  if (view.inner == 0 || view.length == 0) return;
  const bool across = view.inner == 1;
  ParallelFor(across ? view.outer : view.outer * view.length, across ? view.length : view.inner,
              [&](int64_t begin, int64_t end) {
                Vectorized<&MapRows<T, Formula>>()(view, begin, end, result, formula);
              });
}

// The mean of a part of the batch lies within sqrt(batch / part) deviations of the true mean. So
// about that point, the one-pass formula for the variance loses only a few bits.
template <class T>
void Measure(AxisView view, const T* data, T* mean, T* variance) {
  constexpr int64_t kSampleFraction = 8;
  const AxisView sample = {(view.outer + kSampleFraction - 1) / kSampleFraction, view.length,
                           view.inner};
  const Centered<T> centered = {data, mean};
  std::fill_n(mean, view.length, T{0});
  for (const AxisView& part : {sample, view}) {
    const auto count = static_cast<double>(std::max<int64_t>(part.outer * part.inner, 1));
    const std::vector<Sums> sums = SumChannels(centered, centered, part);
    for (int64_t c = 0; c < view.length; ++c) {
      const double shift = sums[c].left / count;
      mean[c] = static_cast<T>(mean[c] + shift);
      variance[c] = static_cast<T>(std::max((sums[c].product / count) - (shift * shift), 0.0));
    }
  }
}

template <class T>
void Forward(const BatchNormForward& call) {
  const T* data = call.data.data<T>();
  const T* beta = call.beta.data<T>();
  T* mean = call.mean.data<T>();
  T* variance = call.variance.data<T>();
  if (call.batch_statistics) Measure(call.view, data, mean, variance);
  std::vector<T> scales(call.view.length);
  for (int64_t c = 0; c < call.view.length; ++c) {
    scales[c] = static_cast<T>(call.gamma.data<T>()[c] / std::sqrt(variance[c] + call.eps));
  }
  Map(call.view, call.output.data<T>(), [=, scale = scales.data()](int64_t i, int64_t c) {
    return ((data[i] - mean[c]) * scale[c]) + beta[c];
  });
}

template <class T>
void Backward(const BatchNormBackward& call) {
  const int64_t channels = call.view.length;
  const T* grad = call.grad.data<T>();
  const T* data = call.data.data<T>();
  const T* mean = call.mean.data<T>();
  std::vector<T> factors(3 * channels);
  T* scale = factors.data();
  T* slope = scale + channels;
  T* offset = slope + channels;
  const std::vector<Sums> sums = SumChannels<T>({grad, offset}, {data, mean}, call.view);
  const auto count = static_cast<double>(call.view.outer * call.view.inner);
  for (int64_t c = 0; c < channels; ++c) {
    const double inverse_std = call.inverse_std.data<T>()[c];
    call.beta_grad.data<T>()[c] = static_cast<T>(sums[c].left);
    call.gamma_grad.data<T>()[c] = static_cast<T>(sums[c].product * inverse_std);
    scale[c] = static_cast<T>(call.gamma.data<T>()[c] * inverse_std);
    slope[c] = static_cast<T>(sums[c].product * inverse_std * inverse_std / count);
    offset[c] = static_cast<T>(sums[c].left / count);
  }
  T* result = call.data_grad.data<T>();
  if (call.batch_statistics) {
    Map(call.view, result, [=](int64_t i, int64_t c) {
      return (grad[i] - offset[c] - ((data[i] - mean[c]) * slope[c])) * scale[c];
    });
  } else {
    Map(call.view, result, [=](int64_t i, int64_t c) { return grad[i] * scale[c]; });
  }
}

}  // namespace

void BatchNorm(const BatchNormForward& call) {
  DispatchReal(call.data.dtype, [&]<class T>(T) { Forward<T>(call); });
}

void BatchNormGradient(const BatchNormBackward& call) {
  DispatchReal(call.data.dtype, [&]<class T>(T) { Backward<T>(call); });
}

}  // namespace mxnet::cpu
