#include "kernel/cpu/softmax.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "kernel/cpu/line_reductions.h"
#include "kernel/cpu/vectorize.h"
#include "kernel/math/elementary.h"

namespace mxnet::cpu {
namespace {

using math::elementary::Exp;

constexpr int64_t kWorkPerElement = 8;
constexpr int64_t kMaxColumns = 64;

// It passes over a NaN, which reaches every result through the sum.
template <class T>
T Larger(T peak, T value) {
  return value > peak ? value : peak;
}

// The peak is subtracted before scaling, which is exact for the elements that matter most.
template <class T>
void SoftmaxLine(const T* data, T* output, int64_t length, T scale, bool logarithm) {
  const T sign = scale < 0 ? -1 : 1;
  const T peak = sign * ReduceLine(
                            0, length, -std::numeric_limits<T>::infinity(),
                            [=](int64_t i) { return sign * data[i]; },
                            [](T left, T right) { return Larger(left, right); });
  if (logarithm) {
    // The peak's own 1 stays out of the sum, where it would swallow a rest below epsilon.
    const double num_peaks =
        SumLine<T>(length, [=](int64_t i) { return data[i] == peak ? T{1} : T{0}; });
    const double rest = SumLine<T>(length, [=](int64_t i) {
      const T gap = data[i] - peak;
      const T power = Exp(gap * scale);
      return gap == 0 ? T{0} : power;
    });
    const auto offset = static_cast<T>(std::log1p(rest + (num_peaks - 1)));
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) output[i] = ((data[i] - peak) * scale) - offset;
    return;
  }
#pragma omp simd
  for (int64_t i = 0; i < length; ++i) output[i] = Exp((data[i] - peak) * scale);
  const auto factor = static_cast<T>(1 / SumLine<T>(length, [=](int64_t i) { return output[i]; }));
#pragma omp simd
  for (int64_t i = 0; i < length; ++i) output[i] *= factor;
}

// The same, for `width` lines that lie side by side, and whose elements are `step` apart.
template <class T>
void SoftmaxColumns(const T* data, T* output, int64_t length, int64_t step, int64_t width, T scale,
                    bool logarithm) {
  const T sign = scale < 0 ? -1 : 1;
  std::array<T, kMaxColumns> peaks;
  std::array<T, kMaxColumns> powers;
  std::array<double, kMaxColumns> sums;
  std::array<double, kMaxColumns> num_peaks;
  std::fill_n(num_peaks.begin(), width, 0);
  std::fill_n(peaks.begin(), width, -std::numeric_limits<T>::infinity());
  std::fill_n(sums.begin(), width, 0);
  for (int64_t at = 0; at < length * step; at += step) {
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) peaks[i] = Larger(peaks[i], sign * data[at + i]);
  }
  for (int64_t at = 0; at < length * step; at += step) {
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      output[at + i] = (data[at + i] - (sign * peaks[i])) * scale;
    }
    T* const target = logarithm ? powers.data() : output + at;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) target[i] = Exp(output[at + i]);
    if (logarithm) {
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) {
        num_peaks[i] += output[at + i] == 0 ? 1 : 0;
        powers[i] = output[at + i] == 0 ? 0 : powers[i];
      }
    }
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) sums[i] += target[i];
  }
  std::array<T, kMaxColumns> factors;
  std::array<T, kMaxColumns> offsets;
  for (int64_t i = 0; i < width; ++i) {
    factors[i] = static_cast<T>(logarithm ? 1 : 1 / sums[i]);
    offsets[i] = static_cast<T>(logarithm ? std::log1p(sums[i] + (num_peaks[i] - 1)) : 0);
  }
  for (int64_t at = 0; at < length * step; at += step) {
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) output[at + i] = (output[at + i] * factors[i]) - offsets[i];
  }
}

template <class T>
void GradientLine(const T* grad, const T* output, T* result, int64_t length, bool logarithm) {
  if (logarithm) {
    const auto sum = static_cast<T>(SumLine<T>(length, [=](int64_t i) { return grad[i]; }));
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) result[i] = grad[i] - (Exp(output[i]) * sum);
    return;
  }
  const auto sum =
      static_cast<T>(SumLine<T>(length, [=](int64_t i) { return grad[i] * output[i]; }));
#pragma omp simd
  for (int64_t i = 0; i < length; ++i) result[i] = output[i] * (grad[i] - sum);
}

// For any axis and scale.
template <class T>
void GradientColumn(const T* grad, const T* output, T* result, int64_t length, int64_t step,
                    const SoftmaxOptions& options) {
  double sum = 0;
  for (int64_t at = 0; at < length * step; at += step) {
    sum += options.logarithm ? grad[at] : grad[at] * output[at];
  }
  for (int64_t at = 0; at < length * step; at += step) {
    const double slope =
        options.logarithm ? grad[at] - (Exp(output[at]) * sum) : output[at] * (grad[at] - sum);
    result[at] = static_cast<T>(slope * options.scale);
  }
}

}  // namespace

void Softmax(AxisView view, const SoftmaxOptions& options, const Tensor& data,
             const Tensor& output) {
  // Lines of their own lengths cannot go together.
  const int64_t width = options.lengths != nullptr ? 1 : std::min(view.inner, kMaxColumns);
  const int64_t groups = (view.inner + width - 1) / width;
  DispatchReal(data.dtype, [&]<class T>(T) {
    const auto line = Vectorized<&SoftmaxLine<T>>();
    const auto columns = Vectorized<&SoftmaxColumns<T>>();
    const auto scale = static_cast<T>(options.scale);
    const auto run_groups = [&](int64_t begin, int64_t end) {
      for (int64_t group = begin; group < end; ++group) {
        const int64_t column = group % groups * width;
        const int64_t first = (group / groups * view.length * view.inner) + column;
        const int64_t length = options.lengths != nullptr
                                   ? std::clamp<int64_t>(options.lengths[group], 0, view.length)
                                   : view.length;
        T* target = output.data<T>() + first;
        const T* source = data.data<T>() + first;
        if (view.inner == 1) {
          line(source, target, length, scale, options.logarithm);
        } else {
          columns(source, target, length, view.inner, std::min(width, view.inner - column), scale,
                  options.logarithm);
        }
        for (int64_t i = length; i < view.length; ++i) target[i * view.inner] = 0;
      }
    };
    ParallelFor(view.outer * groups, view.length * width * kWorkPerElement, run_groups);
  });
}

void SoftmaxGradient(AxisView view, const SoftmaxOptions& options, const Tensor& grad,
                     const Tensor& output, const Tensor& result) {
  DispatchReal(output.dtype, [&]<class T>(T) {
    if (view.inner != 1 || options.scale != 1) {
      ParallelFor(view.outer * view.inner, view.length * kWorkPerElement,
                  [&](int64_t begin, int64_t end) {
                    for (int64_t column = begin; column < end; ++column) {
                      const int64_t at =
                          (column / view.inner * view.length * view.inner) + (column % view.inner);
                      GradientColumn(grad.data<T>() + at, output.data<T>() + at,
                                     result.data<T>() + at, view.length, view.inner, options);
                    }
                  });
      return;
    }
    const auto line = Vectorized<&GradientLine<T>>();
    ParallelFor(view.outer, view.length * kWorkPerElement / 2, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * view.length; at < end * view.length; at += view.length) {
        line(grad.data<T>() + at, output.data<T>() + at, result.data<T>() + at, view.length,
             options.logarithm);
      }
    });
  });
}

}  // namespace mxnet::cpu
