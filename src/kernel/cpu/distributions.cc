#include "kernel/cpu/distributions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/random.h"
#include "kernel/cpu/random_bits.h"

namespace mxnet::cpu {
namespace {

using Parameters = std::span<const double>;

// The standard library's distributions, on the bits of one element.
class Sampler : public RandomBits {
 public:
  using RandomBits::RandomBits;

  double Normal(double mean, double deviation) {
    return std::normal_distribution<double>(mean, deviation)(*this);
  }
  double Gamma(double shape) { return std::gamma_distribution<double>(shape)(*this); }
  double Poisson(double mean) {
    return static_cast<double>(std::poisson_distribution<int64_t>(mean)(*this));
  }
};

void FillOneByOne(Distribution distribution, RandomStream stream, Parameters first,
                  Parameters second, const Tensor& output) {
  if (output.size() == 0) return;
  constexpr int64_t kBlock = 256;
  const int64_t run = output.size() / std::ssize(first);
  const int64_t width = ElementSize(output.dtype);
  const ConvertLoop convert = ConverterFor(DType::kFloat64, output.dtype);
  ParallelFor(output.size(), 128, [&](int64_t begin, int64_t end) {
    std::array<double, kBlock> block{};
    for (int64_t start = begin; start < end; start += kBlock) {
      const int64_t count = std::min(kBlock, end - start);
      for (int64_t i = start; i < start + count; ++i) {
        block[i - start] = math::random::Draw<Sampler>(distribution, Readable(stream), i,
                                                       first[i / run], second[i / run]);
      }
      convert(block.data(), static_cast<std::byte*>(output.address) + (start * width), count);
    }
  });
}

void FillRuns(Distribution distribution, RandomStream stream, Parameters first, Parameters second,
              const Tensor& output) {
  if (distribution == Distribution::kUniform) {
    FillUniform(stream, first, second, output);
  } else if (distribution == Distribution::kNormal) {
    FillNormal(stream, first, second, output);
  } else {
    FillOneByOne(distribution, stream, first, second, output);
  }
}

template <class T>
void AddUp(const T* probabilities, int64_t row, std::span<double> sums) {
  double total = 0;
  for (size_t i = 0; i < sums.size(); ++i) {
    Require(probabilities[i] >= 0, "distribution ", row, " gives class ", i, " the probability ",
            probabilities[i], "; expected 0 or more");
    total += probabilities[i];
    sums[i] = total;
  }
  Require(std::isnormal(total), "the probabilities of distribution ", row, " add up to ", total,
          "; expected 1");
}

}  // namespace

void Draw(Distribution distribution, RandomStream stream, double first, double second,
          const Tensor& output) {
  FillRuns(distribution, stream, {&first, 1}, {&second, 1}, output);
}

void DrawFromEach(Distribution distribution, RandomStream stream, const ParameterArrays& parameters,
                  const Scratch& scratch, const Tensor& output) {
  const int64_t count = parameters.first.size();
  const storage::Buffer widened = scratch.Take<double>(2 * count);
  const std::span first(widened.data<double>(), count);
  const std::span second(widened.data<double>() + count, count);
  Copy(parameters.first, {first.data(), {count}, DType::kFloat64});
  Copy(parameters.second, {second.data(), {count}, DType::kFloat64});
  for (int64_t i = 0; i < count; ++i) {
    if (IsOutsideDomain(distribution, first[i], second[i])) parameters.refuse(first[i], second[i]);
  }
  FillRuns(distribution, stream, first, second, output);
}

void DrawClasses(RandomStream stream, const Tensor& table, const Tensor& output) {
  const int64_t classes = table.shape[1];
  const int64_t count = output.shape[1];
  auto* drawn = output.data<int64_t>();
  ParallelFor(table.shape[0], classes + (64 * count), [&](int64_t begin, int64_t end) {
    std::vector<double> sums(classes);
    for (int64_t row = begin; row < end; ++row) {
      DispatchReal(table.dtype,
                   [&]<class T>(T) { AddUp(table.data<T>() + (row * classes), row, sums); });
      for (int64_t i = row * count; i < (row + 1) * count; ++i) {
        // The product stays below the total, so a class of probability 0 is never found.
        const double point = Readable(stream).Fraction(i) * sums.back();
        drawn[i] = std::ranges::upper_bound(sums, point) - sums.begin();
      }
    }
  });
}

void CheckProbabilities(const Tensor& probabilities, int64_t row) {
  std::vector<double> sums(probabilities.size());
  DispatchReal(probabilities.dtype, [&]<class T>(T) { AddUp(probabilities.data<T>(), row, sums); });
}

}  // namespace mxnet::cpu
