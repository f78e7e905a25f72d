#include "kernel/cpu/tiled/batch_norm.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/batch_norm.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/maxima-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {
namespace {

// Terms are added as floats for this many pixels, and then to doubles.
constexpr int64_t kPixelsPerRun = 64;
// A vector of channels goes down this many pixels before the next has its turn: enough to pay for
// loading its coefficients, and few enough that memory is still read almost in order.
constexpr int64_t kPixelsPerStep = 2;
// Fixed, so that sums do not depend on the number of threads.
constexpr int64_t kMaxParts = 64;

HWY_INLINE Vector Relu(Vector x) { return hn::IfThenZeroElse(hn::Le(x, Splat(0)), x); }

// As _backward_relu, which passes on an output's NaN.
HWY_INLINE Vector ReluGradient(Vector grad, Vector output) {
  return hn::IfThenElse(hn::Gt(output, Splat(0)), grad, output);
}

// Loads from an array that is read from start to end.
template <class Access>
HWY_INLINE Vector Stream(Access access, const float* from) {
  hwy::Prefetch(from + kPrefetchDistance);
  return access.Load(from);
}

// The coefficients of one vector of channels.
struct Normalizer {
  Vector mean;
  Vector scale;
  Vector shift;

  template <class Access>
  HWY_INLINE Normalizer(const Normalized& batch, int64_t channel, Access access)
      : mean(access.Load(batch.mean + channel)),
        scale(access.Load(batch.scale + channel)),
        shift(access.Load(batch.shift + channel)) {}

  HWY_INLINE Vector Center(Vector x) const { return hn::Sub(x, mean); }
  HWY_INLINE Vector Apply(Vector x) const { return hn::MulAdd(Center(x), scale, shift); }
};

// Calls `body(pixels, channel, access)` on pieces that cover these pixels.
template <class Body>
HWY_INLINE void ForEachPiece(Interval pixels, int64_t channels, const Body& body) {
  for (int64_t begin = pixels.begin; begin < pixels.end; begin += kPixelsPerStep) {
    const Interval step = {begin, std::min(begin + kPixelsPerStep, pixels.end)};
    ForEachChannelVector(channels, [&](int64_t c, auto access) HWY_ATTR { body(step, c, access); });
  }
}

// Of some terms, and of their products with others.
template <class T>
struct Sums {
  T* terms;
  T* products;
};

// Adds to the run's sums for one vector of channels. `terms_of(pixel, factor)` gives a term, and
// sets its factor.
template <class TermsOf>
HWY_INLINE void AddUp(Interval pixels, int64_t channel, Sums<float> run, const TermsOf& terms_of) {
  Vector terms = Whole().Load(run.terms + channel);
  Vector products = Whole().Load(run.products + channel);
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    Vector factor;
    const Vector term = terms_of(pixel, factor);
    terms = hn::Add(terms, term);
    products = hn::MulAdd(term, factor, products);
  }
  Whole().Store(terms, run.terms + channel);
  Whole().Store(products, run.products + channel);
}

// The totals of terms, then of products, of all channels. `sum_run(pixels, run, totals)` gets zeros
// in `run`, and adds to `totals`.
template <class SumRun>
std::vector<double> SumPixels(int64_t pixels, int64_t channels, const SumRun& sum_run) {
  const int64_t parts = std::clamp<int64_t>(pixels / kPixelsPerRun, 1, kMaxParts);
  const int64_t padded = channels + kLanes;
  std::vector<double> totals(parts * 2 * channels);
  ParallelFor(parts, pixels / parts * channels, [&](int64_t first, int64_t last) HWY_ATTR {
    std::vector<float> run(2 * padded);
    // From the end, which was written last. That leaves the start in cache for the next pass.
    for (int64_t part = last - 1; part >= first; --part) {
      double* const total = &totals[part * 2 * channels];
      const int64_t end = pixels * (part + 1) / parts;
      for (int64_t begin = pixels * part / parts; begin < end; begin += kPixelsPerRun) {
        std::ranges::fill(run, 0.0F);
        sum_run(Interval{begin, std::min(begin + kPixelsPerRun, end)},
                Sums<float>{run.data(), &run[padded]}, Sums<double>{total, total + channels});
      }
    }
  });
  for (int64_t part = 1; part < parts; ++part) {
    for (int64_t i = 0; i < 2 * channels; ++i) totals[i] += totals[(part * 2 * channels) + i];
  }
  totals.resize(2 * channels);
  return totals;
}

// Each run is measured from its own first pixel, which lies within sqrt(kPixelsPerRun) of the run's
// deviations from its mean. So one pass loses few bits, however far the mean is from zero.
void MeasureChannels(const float* data, int64_t pixels, int64_t channels, float* mean,
                     float* variance) {
  const auto sum_run = [=](Interval range, Sums<float> run, Sums<double> totals) HWY_ATTR {
    const float* const origins = data + (range.begin * channels);
    ForEachPiece(range, channels, [&](Interval step, int64_t c, auto access) HWY_ATTR {
      const Vector origin = access.Load(origins + c);
      AddUp(step, c, run, [&](int64_t pixel, Vector& factor) HWY_ATTR {
        return factor = hn::Sub(Stream(access, data + (pixel * channels) + c), origin);
      });
    });
    const auto count = static_cast<double>(range.end - range.begin);
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) {  // Moves the origin to the batch's first pixel.
      const double move = static_cast<double>(origins[c]) - data[c];
      const double sum = run.terms[c] + (count * move);
      totals.terms[c] += sum;
      totals.products[c] += run.products[c] + (move * (sum + run.terms[c]));
    }
  };
  const std::vector<double> totals = SumPixels(pixels, channels, sum_run);
  const auto count = static_cast<double>(pixels);
  for (int64_t c = 0; c < channels; ++c) {
    const double move = totals[c] / count;
    mean[c] = static_cast<float>(data[c] + move);
    variance[c] = static_cast<float>(std::max((totals[channels + c] / count) - (move * move), 0.0));
  }
}

template <class Body>
void ForEachPieceInParallel(const Normalized& batch, const Body& body) {
  ParallelFor(batch.pixels, batch.channels, [&](int64_t begin, int64_t end) HWY_ATTR {
    ForEachPiece({begin, end}, batch.channels, Body(body));  // A copy, which no store can change.
  });
}

void Normalize(const Normalized& batch, const float* residual, bool has_relu, float* output) {
  ForEachPieceInParallel(batch, [=](Interval step, int64_t c, auto access) HWY_ATTR {
    const Normalizer normalizer(batch, c, access);
    for (int64_t pixel = step.begin; pixel < step.end; ++pixel) {
      const int64_t at = (pixel * batch.channels) + c;
      Vector y = normalizer.Apply(Stream(access, batch.data + at));
      if (residual != nullptr) y = hn::Add(y, Stream(access, residual + at));
      access.Store(has_relu ? Relu(y) : y, output + at);
    }
  });
}

void NormalizeAndPool(const Normalized& batch, const Pooling& pooling, float* output,
                      PoolingRecord record) {
  const int64_t channels = batch.channels;
  const int64_t padded = WinnersPerWindow(channels);
  const auto pool_rows = [&](int64_t begin, int64_t end) HWY_ATTR {
    const auto key_for = [=](int64_t c, auto access) HWY_ATTR {
      return [normalizer = Normalizer(batch, c, access)](Vector x)
                 HWY_ATTR { return Relu(normalizer.Apply(x)); };
    };
    const auto take = [=](int64_t window, int64_t c, auto access,
                          const FirstMaximum& maximum) HWY_ATTR {
      const int64_t at = (window * channels) + c;
      access.Store(hn::Max(maximum.key, Splat(std::numeric_limits<float>::lowest())), output + at);
      access.Store(maximum.value, record.data + at);
      // The ReLU passes no gradient where it gave zero.
      const auto passes = hn::RebindMask(Ints(), hn::Gt(maximum.key, Splat(0)));
      StoreWinners(hn::IfThenElse(passes, maximum.tap, SplatTap(kNoWinner)),
                   record.winners + (window * padded) + c);
    };
    for (int64_t row = begin; row < end; ++row) FindMaxima(pooling, row, batch.data, key_for, take);
  };
  ParallelFor(pooling.batch * pooling.axes[1].output,
              pooling.axes[2].output * pooling.taps() * channels, pool_rows);
}

// With the means taken over the batch, and normal = (data - mean) * inverse_std,
//   data_grad = scale * (grad - mean(grad) - normal * mean(grad * normal)).
class GradientTerms {
 public:
  // Also writes the gradients of gamma and beta. Only the `count` pixels of `data` have a gradient,
  // which is `grad_of(pixel, channel, access, normalized)`.
  template <class GradOf>
  GradientTerms(const Normalized& batch, const float* inverse_std, const float* data, int64_t count,
                BatchNormGrads grads, const GradOf& grad_of)
      : offset_(batch.channels), slope_(batch.channels) {
    const int64_t channels = batch.channels;
    const auto sum_run = [=](Interval range, Sums<float> run, Sums<double> totals) HWY_ATTR {
      ForEachPiece(range, channels, [=](Interval step, int64_t c, auto access) HWY_ATTR {
        const Normalizer normalizer(batch, c, access);
        AddUp(step, c, run, [&](int64_t pixel, Vector& factor) HWY_ATTR {
          const Vector x = Stream(access, data + (pixel * channels) + c);
          factor = normalizer.Center(x);
          return grad_of(pixel, c, access, normalizer.Apply(x));
        });
      });
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) {
        totals.terms[c] += run.terms[c];
        totals.products[c] += run.products[c];
      }
    };
    const std::vector<double> totals = SumPixels(count, channels, sum_run);
    const auto pixels = static_cast<double>(batch.pixels);
    for (int64_t c = 0; c < channels; ++c) {
      const double gamma_grad = totals[channels + c] * inverse_std[c];
      grads.beta[c] = static_cast<float>(totals[c]);
      grads.gamma[c] = static_cast<float>(gamma_grad);
      offset_[c] = static_cast<float>(totals[c] / pixels);
      slope_[c] = static_cast<float>(gamma_grad * inverse_std[c] / pixels);
    }
  }

  // The function from a gradient and its data to the data's gradient, for one vector of channels.
  template <class Access>
  HWY_INLINE auto For(const Normalizer& normalizer, int64_t channel, Access access) const {
    const Vector offset = access.Load(&offset_[channel]);
    const Vector slope = access.Load(&slope_[channel]);
    return [=](Vector grad, Vector x) HWY_ATTR {
      return hn::Mul(hn::NegMulAdd(normalizer.Center(x), slope, hn::Sub(grad, offset)),
                     normalizer.scale);
    };
  }

 private:
  std::vector<float> offset_;
  std::vector<float> slope_;
};

void WriteDataGradient(const Normalized& batch, const GradientTerms& terms, const float* grad,
                       bool has_relu, float* data_grad) {
  ForEachPieceInParallel(batch, [=, &terms](Interval step, int64_t c, auto access) HWY_ATTR {
    const Normalizer normalizer(batch, c, access);
    const auto data_grad_of = terms.For(normalizer, c, access);
    for (int64_t pixel = step.begin; pixel < step.end; ++pixel) {
      const int64_t at = (pixel * batch.channels) + c;
      const Vector x = Stream(access, batch.data + at);
      Vector g = Stream(access, grad + at);
      if (has_relu) g = ReluGradient(g, Relu(normalizer.Apply(x)));
      access.Store(data_grad_of(g, x), data_grad + at);
    }
  });
}

// Working out the ReLU's output again is cheaper than reading it.
void NormalizeGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                       bool has_relu, BatchNormGrads grads) {
  const int64_t channels = batch.channels;
  const GradientTerms terms(batch, inverse_std, batch.data, batch.pixels, grads,
                            [=](int64_t pixel, int64_t c, auto access, Vector y) HWY_ATTR {
                              const Vector g = Stream(access, grad + (pixel * channels) + c);
                              return has_relu ? ReluGradient(g, Relu(y)) : g;
                            });
  WriteDataGradient(batch, terms, grad, has_relu, grads.data);
}

void NormalizeAndAddGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                             const float* output, float* sum_grad, BatchNormGrads grads) {
  const int64_t channels = batch.channels;
  const GradientTerms terms(batch, inverse_std, batch.data, batch.pixels, grads,
                            [=](int64_t pixel, int64_t c, auto access, Vector /*y*/) HWY_ATTR {
                              const int64_t at = (pixel * channels) + c;
                              const Vector g = ReluGradient(Stream(access, grad + at),
                                                            Stream(access, output + at));
                              access.Store(g, sum_grad + at);
                              return g;
                            });
  WriteDataGradient(batch, terms, sum_grad, false, grads.data);
}

// Only winners have a gradient, so the sums go over windows and not over pixels.
void NormalizeAndPoolGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                              const Pooling& pooling, PoolingRecord record, BatchNormGrads grads) {
  const int64_t channels = batch.channels;
  const int64_t padded = WinnersPerWindow(channels);
  const GradientTerms terms(
      batch, inverse_std, record.data, pooling.batch * pooling.output_pixels(), grads,
      [=](int64_t window, int64_t c, auto access, Vector y) HWY_ATTR {
        const auto has_winner =
            hn::Ne(LoadWinners(record.winners + (window * padded) + c), SplatTap(kNoWinner));
        return hn::IfThenElse(hn::RebindMask(Floats(), has_winner),
                              Stream(access, grad + (window * channels) + c),
                              hn::IfThenElseZero(hn::IsNaN(y), y));
      });
  const std::vector<Interval> rows = CoveringWindows(pooling.axes[1]);
  const std::vector<Interval> columns = CoveringWindows(pooling.axes[2]);
  const PooledGradient pooled = {pooling, grad, record.winners, rows.data(), columns.data()};
  const auto write_rows = [&](int64_t begin, int64_t end) HWY_ATTR {
    const auto take = [=, &terms](int64_t at, int64_t c, auto access, Vector g) HWY_ATTR {
      const auto data_grad_of = terms.For(Normalizer(batch, c, access), c, access);
      access.Store(data_grad_of(g, Stream(access, batch.data + at)), grads.data + at);
    };
    for (int64_t row = begin; row < end; ++row) CollectGradients(pooled, row, take);
  };
  ParallelFor(pooling.batch * pooling.axes[1].input, pooling.axes[2].input * channels, write_rows);
}

}  // namespace
}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

void MeasureChannels(const float* data, int64_t pixels, int64_t channels, float* mean,
                     float* variance) {
  MXWEAVE_BEST_VERSION(MeasureChannels)(data, pixels, channels, mean, variance);
}

void Normalize(const Normalized& batch, const float* residual, bool has_relu, float* output) {
  MXWEAVE_BEST_VERSION(Normalize)(batch, residual, has_relu, output);
}

void NormalizeAndPool(const Normalized& batch, const Pooling& pooling, float* output,
                      PoolingRecord record) {
  MXWEAVE_BEST_VERSION(NormalizeAndPool)(batch, pooling, output, record);
}

void NormalizeGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                       bool has_relu, BatchNormGrads grads) {
  MXWEAVE_BEST_VERSION(NormalizeGradient)(batch, inverse_std, grad, has_relu, grads);
}

void NormalizeAndAddGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                             const float* output, float* sum_grad, BatchNormGrads grads) {
  MXWEAVE_BEST_VERSION(NormalizeAndAddGradient)(batch, inverse_std, grad, output, sum_grad, grads);
}

void NormalizeAndPoolGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                              const Pooling& pooling, PoolingRecord record, BatchNormGrads grads) {
  MXWEAVE_BEST_VERSION(NormalizeAndPoolGradient)(batch, inverse_std, grad, pooling, record, grads);
}

}  // namespace mxnet::cpu
#endif
