#include "kernel/cpu/softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "kernel/cpu/vectorize.h"
#include "kernel/math/elementary.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kWorkPerElement = 8;

// `Step` is int64_t, or a constant 1 that lets the loops vectorise.
template <class T, class Step>
void SoftmaxLine(const T* data, T* output, int64_t length, Step step, T scale, bool logarithm) {
  // The peak is subtracted before scaling, which is exact for the elements that matter most.
  const T sign = scale < 0 ? -1 : 1;
  T peak = -std::numeric_limits<T>::infinity();
#pragma omp simd reduction(max : peak)
  for (int64_t i = 0; i < length; ++i) {
    const T value = sign * data[i * step];
    peak = value > peak ? value : peak;
  }
  peak *= sign;
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < length; ++i) {
    const T exponent = (data[i * step] - peak) * scale;
    const T power = math::elementary::Exp(exponent);
    sum += power;
    output[i * step] = logarithm ? exponent : power;
  }
  const auto factor = static_cast<T>(logarithm ? 1 : 1 / sum);
  const auto offset = static_cast<T>(logarithm ? std::log(sum) : 0);
  for (int64_t i = 0; i < length; ++i) output[i * step] = (output[i * step] * factor) - offset;
}

}  // namespace

void Softmax(AxisView view, const SoftmaxOptions& options, const Tensor& data,
             const Tensor& output) {
  DispatchReal(data.dtype, [&]<class T>(T) {
    const auto contiguous_line = Vectorized<&SoftmaxLine<T, std::integral_constant<int64_t, 1>>>();
    const auto scale = static_cast<T>(options.scale);
    const auto run_lines = [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t first = (line / view.inner * view.length * view.inner) + (line % view.inner);
        const int64_t length = options.lengths != nullptr
                                   ? std::clamp<int64_t>(options.lengths[line], 0, view.length)
                                   : view.length;
        T* target = output.data<T>() + first;
        const T* source = data.data<T>() + first;
        if (view.inner == 1) {
          contiguous_line(source, target, length, {}, scale, options.logarithm);
        } else {
          SoftmaxLine(source, target, length, view.inner, scale, options.logarithm);
        }
        for (int64_t i = length; i < view.length; ++i) target[i * view.inner] = 0;
      }
    };
    ParallelFor(view.outer * view.inner, view.length * kWorkPerElement, run_lines);
  });
}

}  // namespace mxnet::cpu
