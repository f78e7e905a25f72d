#include "kernel/cpu/softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kWorkPerElement = 8;

template <class T>
void SoftmaxLine(const T* data, T* output, int64_t length, int64_t step, T scale, bool logarithm) {
  // The peak is subtracted before scaling, which is exact for the elements that matter most.
  const T sign = scale < 0 ? -1 : 1;
  T peak = -std::numeric_limits<T>::infinity();
  for (int64_t i = 0; i < length; ++i) peak = std::max(peak, sign * data[i * step]);
  peak *= sign;
  double sum = 0;
  for (int64_t i = 0; i < length; ++i) {
    const T exponent = (data[i * step] - peak) * scale;
    const T power = std::exp(exponent);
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
    const auto run_lines = [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t first = (line / view.inner * view.length * view.inner) + (line % view.inner);
        const int64_t length = options.lengths != nullptr
                                   ? std::clamp<int64_t>(options.lengths[line], 0, view.length)
                                   : view.length;
        T* target = output.data<T>() + first;
        SoftmaxLine(data.data<T>() + first, target, length, view.inner,
                    static_cast<T>(options.scale), options.logarithm);
        for (int64_t i = length; i < view.length; ++i) target[i * view.inner] = 0;
      }
    };
    ParallelFor(view.outer * view.inner, view.length * kWorkPerElement, run_lines);
  });
}

}  // namespace mxnet::cpu
