#include "kernel/cpu/distributions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"

namespace mxnet::cpu {
namespace {

uint64_t Joined(uint32_t low, uint32_t high) { return (uint64_t{high} << 32) | low; }

// The bits of one element, in the form that the standard library's distributions take.
class Generator {
 public:
  // NOLINTBEGIN(readability-identifier-naming)
  using result_type = uint64_t;
  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return UINT64_MAX; }
  // NOLINTEND(readability-identifier-naming)

  Generator(RandomStream stream, int64_t element) : stream_(Substream(stream, element)) {}

  uint64_t operator()() {
    const uint64_t half = drawn_ % 2;
    if (half == 0) bits_ = stream_.Bits(drawn_ / 2);
    ++drawn_;
    return Joined(bits_[2 * half], bits_[(2 * half) + 1]);
  }

 private:
  RandomStream stream_;
  uint64_t drawn_ = 0;
  std::array<uint32_t, 4> bits_{};
};

double Gamma(Generator& generator, double shape, double scale) {
  if (shape == 0 || !std::isfinite(shape)) return shape * scale;
  return std::gamma_distribution<double>(shape)(generator) * scale;
}

double Poisson(Generator& generator, double mean) {
  // Beyond this, rounding spoils the exact method's test, and the skewness is below 1e-5.
  constexpr double kAsGoodAsNormal = 1e10;
  if (mean == 0 || !std::isfinite(mean)) return mean;
  if (mean > kAsGoodAsNormal) {
    return std::round(std::normal_distribution<double>(mean, std::sqrt(mean))(generator));
  }
  return static_cast<double>(std::poisson_distribution<int64_t>(mean)(generator));
}

// Element i is `draw(i, the index of its parameters)`.
void FillEach(size_t num_parameters, const Tensor& output,
              FunctionRef<double(int64_t, int64_t)> draw) {
  if (output.size() == 0) return;
  constexpr int64_t kBlock = 256;
  const int64_t run = output.size() / static_cast<int64_t>(num_parameters);
  const int64_t width = ElementSize(output.dtype);
  const ConvertLoop convert = ConverterFor(DType::kFloat64, output.dtype);
  ParallelFor(output.size(), 128, [&](int64_t begin, int64_t end) {
    std::array<double, kBlock> block{};
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t count = std::min(kBlock, end - first);
      for (int64_t i = 0; i < count; ++i) block[i] = draw(first + i, (first + i) / run);
      convert(block.data(), static_cast<std::byte*>(output.address) + (first * width), count);
    }
  });
}

}  // namespace

double RandomFraction(RandomStream stream, uint64_t index) {
  const std::array<uint32_t, 4> bits = stream.Bits(index);
  return static_cast<double>(Joined(bits[0], bits[1]) >> 11) * 0x1p-53;
}

RandomStream Substream(RandomStream stream, uint64_t index) {
  const std::array<uint32_t, 4> bits = stream.Bits(index);
  return {Joined(bits[0], bits[1]), Joined(bits[2], bits[3])};
}

void FillExponential(RandomStream stream, Parameters rate, const Tensor& output) {
  FillEach(rate.size(), output, [&](int64_t element, int64_t which) {
    return -std::log1p(-RandomFraction(stream, element)) / rate[which];
  });
}

void FillGamma(RandomStream stream, Parameters shape, Parameters scale, const Tensor& output) {
  FillEach(shape.size(), output, [&](int64_t element, int64_t which) {
    Generator generator(stream, element);
    return Gamma(generator, shape[which], scale[which]);
  });
}

void FillPoisson(RandomStream stream, Parameters mean, const Tensor& output) {
  FillEach(mean.size(), output, [&](int64_t element, int64_t which) {
    Generator generator(stream, element);
    return Poisson(generator, mean[which]);
  });
}

void FillNegativeBinomial(RandomStream stream, Parameters successes, Parameters probability,
                          const Tensor& output) {
  FillEach(successes.size(), output, [&](int64_t element, int64_t which) {
    Generator generator(stream, element);
    const double odds = (1 - probability[which]) / probability[which];
    return Poisson(generator, Gamma(generator, successes[which], odds));
  });
}

void FillGammaPoisson(RandomStream stream, Parameters mean, Parameters dispersion,
                      const Tensor& output) {
  FillEach(mean.size(), output, [&](int64_t element, int64_t which) {
    Generator generator(stream, element);
    const double shape = 1 / dispersion[which];
    if (std::isinf(shape)) return Poisson(generator, mean[which]);
    return Poisson(generator, Gamma(generator, shape, mean[which] * dispersion[which]));
  });
}

}  // namespace mxnet::cpu
