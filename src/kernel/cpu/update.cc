#include "kernel/cpu/update.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {
namespace {

// NaN stays NaN.
template <class T>
T Clip(T value, T limit) {
  const T capped = value > limit ? limit : value;
  return capped < -limit ? -limit : capped;
}

template <class T>
T Sign(T value) {
  return (value > 0 ? T{1} : T{0}) - (value < 0 ? T{1} : T{0});
}

template <class T>
T Mix(T share_kept, T mean, T value) {
  return (share_kept * mean) + ((1 - share_kept) * value);
}

// Each rule takes one element of the weight, the gradient and the states, and returns the result.
template <class T>
class Rules {
 public:
  explicit Rules(const StepSettings& settings)
      : rate_(settings.learning_rate),
        decay_(settings.weight_decay),
        scale_(settings.gradient_scale),
        gradient_limit_(Limit(settings.gradient_limit)),
        weight_limit_(Limit(settings.weight_limit)),
        momentum_(settings.momentum),
        square_momentum_(settings.square_momentum),
        epsilon_(settings.epsilon),
        shrinkage_(settings.shrinkage),
        schedule_(settings.schedule),
        mean_bias_(Bias(momentum_, settings.step_count)),
        square_bias_(Bias(square_momentum_, settings.step_count)) {}

  T Sgd(T weight, T grad) const { return weight - (rate_ * DecayAfterClip(weight, grad)); }

  T Momentum(T weight, T grad, T& velocity) const {
    velocity = (momentum_ * velocity) - (rate_ * DecayAfterClip(weight, grad));
    return weight + velocity;
  }

  // The velocity that is kept decays the new weight, as it does when MXNet updates in place.
  T Nesterov(T weight, T grad, T& velocity) const {
    const T kept = momentum_ * velocity;
    const T descent = rate_ * DecayAfterClip(weight, grad);
    const T result = weight + ((momentum_ * (kept - descent)) - descent);
    velocity = kept - (rate_ * DecayAfterClip(result, grad));
    return result;
  }

  // As in MXNet, neither the scale nor the limit can change the sign.
  T SignSgd(T weight, T grad) const { return weight - (rate_ * (Sign(grad) + (decay_ * weight))); }

  T Signum(T weight, T grad, T& descent) const {
    descent = Mix(momentum_, descent, -DecayAfterClip(weight, grad));
    return weight + (rate_ * (Sign(descent) - (shrinkage_ * weight)));
  }

  T AdaGrad(T weight, T grad, T& squares) const {
    const T gradient = Clipped(grad);
    squares += gradient * gradient;
    return weight - (rate_ * ((gradient / std::sqrt(squares + epsilon_)) + (decay_ * weight)));
  }

  T RmsProp(T weight, T grad, T& square) const {
    const T gradient = DecayBeforeClip(weight, grad);
    square = Mix(square_momentum_, square, gradient * gradient);
    return Clip(weight - (rate_ * gradient / std::sqrt(square + epsilon_)), weight_limit_);
  }

  T CenteredRmsProp(T weight, T grad, T& square, T& mean, T& velocity) const {
    const T gradient = DecayBeforeClip(weight, grad);
    square = Mix(square_momentum_, square, gradient * gradient);
    mean = Mix(square_momentum_, mean, gradient);
    const T deviation = std::sqrt(square - (mean * mean) + epsilon_);
    velocity = (momentum_ * velocity) - (rate_ * gradient / deviation);
    return Clip(weight + velocity, weight_limit_);
  }

  T Adam(T weight, T grad, T& mean, T& square) const {
    MoveMeans(DecayBeforeClip(weight, grad), mean, square);
    return weight - (rate_ * mean / (std::sqrt(square) + epsilon_));
  }

  T AdamW(T weight, T grad, T& mean, T& square) const {
    MoveMeans(Clipped(grad), mean, square);
    const T descent = rate_ * mean / (std::sqrt(square) + epsilon_);
    return weight - (schedule_ * (descent + (decay_ * weight)));
  }

  T Ftml(T weight, T grad, T& stiffness, T& square, T& leader) const {
    const T gradient = DecayBeforeClip(weight, grad);
    square = Mix(square_momentum_, square, gradient * gradient);
    const T next = mean_bias_ / rate_ * (std::sqrt(square / square_bias_) + epsilon_);
    leader = Mix(momentum_, leader, gradient) - ((next - (momentum_ * stiffness)) * weight);
    stiffness = next;
    return -leader / next;
  }

  T Ftrl(T weight, T grad, T& leader, T& squares) const {
    const T gradient = Clipped(grad);
    const T root_before = std::sqrt(squares);
    squares += gradient * gradient;
    const T root = std::sqrt(squares);
    leader += gradient - ((root - root_before) * weight / rate_);
    const T shrunk = (Sign(leader) * shrinkage_) - leader;
    return std::abs(leader) <= shrinkage_ ? 0 : shrunk / (((epsilon_ + root) / rate_) + decay_);
  }

  T LambDirection(T weight, T grad, T& mean, T& square) const {
    MoveMeans(Clipped(grad), mean, square);
    return (mean / mean_bias_ / (std::sqrt(square / square_bias_) + epsilon_)) + (decay_ * weight);
  }

 private:
  static T Limit(double limit) { return limit < 0 ? std::numeric_limits<T>::infinity() : limit; }
  static T Bias(double share_kept, int64_t steps) {
    return steps == 0 ? 1 : 1 - std::pow(share_kept, steps);
  }

  T Clipped(T grad) const { return Clip(scale_ * grad, gradient_limit_); }
  T DecayAfterClip(T weight, T grad) const { return Clipped(grad) + (decay_ * weight); }
  T DecayBeforeClip(T weight, T grad) const {
    return Clip((scale_ * grad) + (decay_ * weight), gradient_limit_);
  }
  void MoveMeans(T gradient, T& mean, T& square) const {
    mean = Mix(momentum_, mean, gradient);
    square = Mix(square_momentum_, square, gradient * gradient);
  }

  T rate_;
  T decay_;
  T scale_;
  T gradient_limit_;
  T weight_limit_;
  T momentum_;
  T square_momentum_;
  T epsilon_;
  T shrinkage_;
  T schedule_;
  T mean_bias_;
  T square_bias_;
};

enum Operand : uint8_t { kWeight, kGrad, kResult, kFirstState, kMaxOperands = kFirstState + 3 };
using Addresses = std::array<void*, kMaxOperands>;
using StepLoop = void (*)(const StepSettings&, const Addresses&, int64_t count);

template <class T, auto Rule, int... State>
void Loop(const StepSettings& settings, const Addresses& addresses, int64_t count) {
  const Rules<T> rules(settings);
  const Addresses at = addresses;  // A copy, which the loop's stores cannot be thought to change.
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    static_cast<T*>(at[kResult])[i] =
        (rules.*Rule)(static_cast<T*>(at[kWeight])[i], static_cast<T*>(at[kGrad])[i],
                      static_cast<T*>(at[kFirstState + State])[i]...);
  }
}

// Training in float64 is too rare to be worth more versions of every loop.
template <class T, auto Rule, int... State>
StepLoop Best() {
  if constexpr (std::is_same_v<T, float>) {
    return Vectorized<Loop<T, Rule, State...>>();
  } else {
    return &Versions<&Loop<T, Rule, State...>>::Baseline;
  }
}

template <class T>
StepLoop LoopFor(StepRule rule) {
  switch (rule) {
    case StepRule::kSgd:
      return Best<T, &Rules<T>::Sgd>();
    case StepRule::kMomentum:
      return Best<T, &Rules<T>::Momentum, 0>();
    case StepRule::kNesterov:
      return Best<T, &Rules<T>::Nesterov, 0>();
    case StepRule::kSignSgd:
      return Best<T, &Rules<T>::SignSgd>();
    case StepRule::kSignum:
      return Best<T, &Rules<T>::Signum, 0>();
    case StepRule::kAdaGrad:
      return Best<T, &Rules<T>::AdaGrad, 0>();
    case StepRule::kRmsProp:
      return Best<T, &Rules<T>::RmsProp, 0>();
    case StepRule::kCenteredRmsProp:
      return Best<T, &Rules<T>::CenteredRmsProp, 0, 1, 2>();
    case StepRule::kAdam:
      return Best<T, &Rules<T>::Adam, 0, 1>();
    case StepRule::kAdamW:
      return Best<T, &Rules<T>::AdamW, 0, 1>();
    case StepRule::kFtml:
      return Best<T, &Rules<T>::Ftml, 0, 1, 2>();
    case StepRule::kFtrl:
      return Best<T, &Rules<T>::Ftrl, 0, 1>();
    case StepRule::kLambDirection:
      return Best<T, &Rules<T>::LambDirection, 0, 1>();
  }
  Fail("there is no such rule");
}

// Elements that are converted at a time: few enough to stay in the cache until they are used.
constexpr int64_t kBlock = 512;

void* AddressOf(const Tensor& tensor, int64_t element) {
  return static_cast<std::byte*>(tensor.address) + (element * ElementSize(tensor.dtype));
}

void StepPart(StepRule rule, const Step& step, int64_t begin, int64_t end) {
  const DType dtype = ComputeDType(step.weight.dtype);
  const StepLoop loop = dtype == DType::kFloat64 ? LoopFor<double>(rule) : LoopFor<float>(rule);
  SmallVector<const Tensor*, kMaxOperands> operands = {&step.weight, &step.grad, &step.result};
  for (const Tensor& state : step.states) operands.push_back(&state);
  const auto is_converted = [&](const Tensor* tensor) { return tensor->dtype != dtype; };
  const int64_t block = step.copy || std::ranges::any_of(operands, is_converted) ? kBlock : end;

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each is written before it is read.
  alignas(64) std::array<std::array<std::byte, kBlock * sizeof(double)>, kMaxOperands> buffers;
  for (int64_t first = begin; first < end; first += block) {
    const int64_t count = std::min(block, end - first);
    Addresses at = {};
    for (size_t i = 0; i < operands.size(); ++i) {
      at[i] = AddressOf(*operands[i], first);
      if (!is_converted(operands[i])) continue;
      if (i != kResult) ConverterFor(operands[i]->dtype, dtype)(at[i], buffers[i].data(), count);
      at[i] = buffers[i].data();
    }
    loop(step.settings, at, count);
    const auto store = [&](size_t i, const Tensor& target) {
      ConverterFor(dtype, target.dtype)(at[i], AddressOf(target, first), count);
    };
    for (size_t i = kResult; i < operands.size(); ++i) {
      if (is_converted(operands[i])) store(i, *operands[i]);
    }
    if (step.copy) store(kResult, *step.copy);
  }
}

// Ranges of several lengths, laid end to end.
class Ranges {
 public:
  void Add(int64_t length) { starts_.push_back(total() + length); }
  int64_t start(size_t range) const { return starts_[range]; }
  int64_t total() const { return starts_.back(); }

  // Calls `body(range, begin, end)` on parts of single ranges, which together cover them all. Each
  // thread takes the same share of every range, because that is how products divide a weight and
  // its gradient, and so what the thread has in its cache.
  void InParallel(int64_t work_per_item, FunctionRef<void(size_t, int64_t, int64_t)> body) const {
    const int64_t shares = AvailableThreads();
    ParallelFor(shares, total() * work_per_item / shares, [&](int64_t begin, int64_t end) {
      for (size_t range = 0; range + 1 < starts_.size(); ++range) {
        const int64_t length = start(range + 1) - start(range);
        const int64_t first = length * begin / shares;
        const int64_t last = length * end / shares;
        if (first < last) body(range, first, last);
      }
    });
  }

 private:
  SmallVector<int64_t, 4> starts_ = {0};
};

template <class T>
double SumOfSquares(const T* values, int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; ++i) sum += static_cast<double>(values[i]) * values[i];
  return sum;
}

double SumOfSquaresInBlock(const Tensor& tensor, int64_t first, int64_t count) {
  if (tensor.dtype == DType::kFloat64) return SumOfSquares(tensor.data<double>() + first, count);
  const auto sum = Vectorized<SumOfSquares<float>>();
  if (tensor.dtype == DType::kFloat32) return sum(tensor.data<float>() + first, count);
  std::array<float, kBlock> widened;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  ConverterFor(tensor.dtype, DType::kFloat32)(AddressOf(tensor, first), widened.data(), count);
  return sum(widened.data(), count);
}

}  // namespace

void TakeSteps(StepRule rule, std::span<const Step> steps) {
  Ranges elements;
  for (const Step& step : steps) elements.Add(step.weight.size());
  elements.InParallel(2, [&](size_t index, int64_t begin, int64_t end) {
    StepPart(rule, steps[index], begin, end);
  });
}

SmallVector<double, 4> SumsOfSquares(std::span<const Tensor> tensors) {
  Ranges blocks;
  for (const Tensor& tensor : tensors) blocks.Add((tensor.size() + kBlock - 1) / kBlock);
  std::vector<double> partial(blocks.total());
  blocks.InParallel(kBlock, [&](size_t index, int64_t begin, int64_t end) {
    const int64_t size = tensors[index].size();
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = block * kBlock;
      partial[blocks.start(index) + block] =
          SumOfSquaresInBlock(tensors[index], first, std::min(kBlock, size - first));
    }
  });
  SmallVector<double, 4> sums;
  for (size_t i = 0; i < tensors.size(); ++i) {
    sums.push_back(std::accumulate(partial.begin() + blocks.start(i),
                                   partial.begin() + blocks.start(i + 1), 0.0));
  }
  return sums;
}

void FillWithZeros(std::span<const Tensor> tensors) {
  Ranges elements;
  for (const Tensor& tensor : tensors) elements.Add(tensor.size());
  elements.InParallel(1, [&](size_t index, int64_t begin, int64_t end) {
    const Tensor& tensor = tensors[index];
    std::memset(AddressOf(tensor, begin), 0, (end - begin) * ElementSize(tensor.dtype));
  });
}

}  // namespace mxnet::cpu
