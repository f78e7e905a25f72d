#include "kernel/cpu/update.h"

#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {
namespace {

template <class T>
struct Step {
  explicit Step(const StepSettings& step)
      : rate(step.learning_rate),
        decay(step.weight_decay),
        scale(step.gradient_scale),
        limit(step.gradient_limit < 0 ? std::numeric_limits<T>::infinity() : step.gradient_limit) {}

  // NaN stays NaN.
  T Clip(T value) const {
    const T capped = value > limit ? limit : value;
    return capped < -limit ? -limit : capped;
  }
  // SGD clips before it adds the decay, and Adam afterwards.
  T SgdChange(T weight, T grad) const { return rate * (Clip(scale * grad) + (decay * weight)); }
  T AdamGradient(T weight, T grad) const { return Clip((scale * grad) + (decay * weight)); }

  T rate;
  T decay;
  T scale;
  T limit;
};

template <class T>
void Sgd(const StepSettings& settings, const T* weight, const T* grad, T* result, int64_t count) {
  const Step<T> step(settings);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) result[i] = weight[i] - step.SgdChange(weight[i], grad[i]);
}

template <class T>
void Momentum(const StepSettings& settings, T momentum, const T* weight, const T* grad, T* velocity,
              T* result, int64_t count) {
  const Step<T> step(settings);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T before = weight[i];
    const T change = (momentum * velocity[i]) - step.SgdChange(before, grad[i]);
    velocity[i] = change;
    result[i] = before + change;
  }
}

template <class T>
void Adam(const StepSettings& settings, const AdamSettings& adam, const T* weight, const T* grad,
          T* mean, T* variance, T* result, int64_t count) {
  const Step<T> step(settings);
  const T beta1 = adam.beta1;
  const T beta2 = adam.beta2;
  const T epsilon = adam.epsilon;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T before = weight[i];
    const T gradient = step.AdamGradient(before, grad[i]);
    const T first = (beta1 * mean[i]) + ((1 - beta1) * gradient);
    const T second = (beta2 * variance[i]) + ((1 - beta2) * gradient * gradient);
    mean[i] = first;
    variance[i] = second;
    result[i] = before - (step.rate * first / (std::sqrt(second) + epsilon));
  }
}

}  // namespace

void SgdStep(const StepSettings& step, const Tensor& weight, const Tensor& grad,
             const Tensor& result) {
  DispatchReal(weight.dtype, [&]<class T>(T) {
    ParallelFor(weight.size(), 1, [&](int64_t begin, int64_t end) {
      Vectorized<Sgd<T>>()(step, weight.data<T>() + begin, grad.data<T>() + begin,
                           result.data<T>() + begin, end - begin);
    });
  });
}

void MomentumStep(const StepSettings& step, double momentum, const Tensor& weight,
                  const Tensor& grad, const Tensor& velocity, const Tensor& result) {
  DispatchReal(weight.dtype, [&]<class T>(T) {
    ParallelFor(weight.size(), 1, [&](int64_t begin, int64_t end) {
      Vectorized<Momentum<T>>()(step, static_cast<T>(momentum), weight.data<T>() + begin,
                                grad.data<T>() + begin, velocity.data<T>() + begin,
                                result.data<T>() + begin, end - begin);
    });
  });
}

void AdamStep(const StepSettings& step, const AdamSettings& adam, const Tensor& weight,
              const Tensor& grad, const Tensor& mean, const Tensor& variance,
              const Tensor& result) {
  DispatchReal(weight.dtype, [&]<class T>(T) {
    ParallelFor(weight.size(), 2, [&](int64_t begin, int64_t end) {
      Vectorized<Adam<T>>()(step, adam, weight.data<T>() + begin, grad.data<T>() + begin,
                            mean.data<T>() + begin, variance.data<T>() + begin,
                            result.data<T>() + begin, end - begin);
    });
  });
}

}  // namespace mxnet::cpu
