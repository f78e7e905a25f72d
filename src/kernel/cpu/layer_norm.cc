#include "kernel/cpu/layer_norm.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "kernel/axis_view.h"
#include "kernel/cpu/line_reductions.h"
#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kWorkPerElement = 4;

template <class T>
struct Statistics {
  // The variance is taken about the mean, so that a large mean does not drown it.
  Statistics(const T* data, int64_t length, double eps) {
    const auto count = static_cast<double>(length);
    const T center = static_cast<T>(SumLine<T>(length, [=](int64_t i) { return data[i]; }) / count);
    const double squares =
        SumLine<T>(length, [=](int64_t i) { return (data[i] - center) * (data[i] - center); });
    mean = center;
    deviation = static_cast<T>(std::sqrt((squares / count) + eps));
  }

  T mean;
  T deviation;
};

template <class T>
Statistics<T> NormalizeLine(const T* data, const T* gamma, const T* beta, T* output, int64_t length,
                            double eps) {
  const Statistics statistics(data, length, eps);
  const T mean = statistics.mean;
  const T inverse = 1 / statistics.deviation;
#pragma omp simd
  for (int64_t i = 0; i < length; ++i)
    output[i] = ((data[i] - mean) * inverse * gamma[i]) + beta[i];
  return statistics;
}

// Adds the line's share to `sums`, which has gamma's gradient and then beta's.
template <class T>
void GradientLine(const T* grad, const T* data, const T* gamma, T* data_grad, T* sums,
                  int64_t length, double eps) {
  const Statistics statistics(data, length, eps);
  const T mean = statistics.mean;
  const T inverse = 1 / statistics.deviation;
  const auto normal = [=](int64_t i) { return (data[i] - mean) * inverse; };
  const auto average = [=](const auto& term) {
    return static_cast<T>(SumLine<T>(length, term) / static_cast<double>(length));
  };
  const T offset = average([=](int64_t i) { return grad[i] * gamma[i]; });
  const T slope = average([=](int64_t i) { return grad[i] * gamma[i] * normal(i); });
#pragma omp simd
  for (int64_t i = 0; i < length; ++i) {
    sums[i] += grad[i] * normal(i);
    sums[length + i] += grad[i];
    data_grad[i] = ((grad[i] * gamma[i]) - offset - (normal(i) * slope)) * inverse;
  }
}

}  // namespace

void LayerNorm(double eps, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  const AxisView view = AxisView::Of(inputs[0].shape, -1);
  DispatchReal(inputs[0].dtype, [&]<class T>(T) {
    const auto normalize = Vectorized<&NormalizeLine<T>>();
    ParallelFor(view.outer, view.length * kWorkPerElement, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t at = line * view.length;
        const Statistics<T> statistics =
            normalize(inputs[0].data<T>() + at, inputs[1].data<T>(), inputs[2].data<T>(),
                      outputs[0].data<T>() + at, view.length, eps);
        outputs[1].data<T>()[line] = statistics.mean;
        outputs[2].data<T>()[line] = statistics.deviation;
      }
    });
  });
}

void LayerNormGradient(double eps, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                       Scratch scratch) {
  const AxisView view = AxisView::Of(inputs[0].shape, -1);
  const int64_t length = view.length;
  // Each group of lines has its own sums. The groups do not depend on the number of threads.
  const int64_t groups = std::clamp<int64_t>(view.outer / 32, 1, 256);
  DispatchReal(inputs[0].dtype, [&]<class T>(T) {
    const auto gradient = Vectorized<&GradientLine<T>>();
    const storage::Buffer room = scratch.Take<T>(groups * 2 * length);
    const auto run_groups = [&](int64_t begin, int64_t end) {
      for (int64_t group = begin; group < end; ++group) {
        T* const sums = room.data<T>() + (group * 2 * length);
        std::fill_n(sums, 2 * length, 0);
        const int64_t last = view.outer * (group + 1) / groups * length;
        for (int64_t at = view.outer * group / groups * length; at < last; at += length) {
          gradient(inputs[0].data<T>() + at, inputs[1].data<T>() + at, inputs[2].data<T>(),
                   outputs[0].data<T>() + at, sums, length, eps);
        }
      }
    };
    ParallelFor(groups, view.outer / groups * length * 2 * kWorkPerElement, run_groups);
    T* const totals = room.data<T>();
    for (int64_t group = 1; group < groups; ++group) {
      const T* const sums = totals + (group * 2 * length);
#pragma omp simd
      for (int64_t i = 0; i < 2 * length; ++i) totals[i] += sums[i];
    }
    std::copy_n(totals, length, outputs[1].data<T>());
    std::copy_n(totals + length, length, outputs[2].data<T>());
  });
}

}  // namespace mxnet::cpu
