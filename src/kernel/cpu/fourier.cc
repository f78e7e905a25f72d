#include "kernel/cpu/fourier.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>
#include <vector>

#include "base/parallel.h"

namespace mxnet::cpu {
namespace {

using Complex = std::complex<double>;
using Row = std::vector<Complex>;

// exp(-2 pi i * numerator / denominator)
Complex Turn(size_t numerator, size_t denominator) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(numerator) /
                             static_cast<double>(denominator));
}

// The forward transform of one length. Since jk = (j^2 + k^2 - (k - j)^2) / 2, any length is a
// convolution with a chirp, which transforms of a power of two compute (Bluestein's method).
class Transform {
 public:
  explicit Transform(size_t length)
      : length_(length),
        padded_(std::has_single_bit(length) ? length : std::bit_ceil((2 * length) - 1)) {
    for (size_t i = 0; i < padded_ / 2; ++i) twiddles_.push_back(Turn(i, padded_));
    if (padded_ == length_) return;
    filter_.resize(padded_);
    size_t square = 0;  // Of i, modulo the chirp's period, which keeps the angle exact.
    for (size_t i = 0; i < length_; ++i) {
      chirp_.push_back(Turn(square, 2 * length_));
      filter_[i] = filter_[(padded_ - i) % padded_] =
          std::conj(chirp_[i]) / static_cast<double>(padded_);
      square = (square + (2 * i) + 1) % (2 * length_);
    }
    Butterflies(filter_);
  }

  int64_t work() const { return static_cast<int64_t>(8 * padded_ * std::bit_width(padded_)); }

  void Apply(Row& row) const {
    if (padded_ == length_) {
      Butterflies(row);
      return;
    }
    for (size_t i = 0; i < length_; ++i) row[i] *= chirp_[i];
    row.resize(padded_);
    Butterflies(row);
    // Between two conjugations, the forward transform is the inverse.
    for (size_t i = 0; i < padded_; ++i) row[i] = std::conj(row[i] * filter_[i]);
    Butterflies(row);
    row.resize(length_);
    for (size_t i = 0; i < length_; ++i) row[i] = std::conj(row[i]) * chirp_[i];
  }

 private:
  void Butterflies(Row& row) const {
    size_t reversed = 0;  // The bits of i, backwards.
    for (size_t i = 1; i < padded_; ++i) {
      reversed ^= padded_ - (padded_ >> (std::countr_zero(i) + 1));
      if (i < reversed) std::swap(row[i], row[reversed]);
    }
    for (size_t half = 1; half < padded_; half *= 2) {
      const size_t step = padded_ / half / 2;
      for (size_t first = 0; first < padded_; first += 2 * half) {
        for (size_t i = 0; i < half; ++i) {
          const Complex odd = row[first + half + i] * twiddles_[i * step];
          row[first + half + i] = row[first + i] - odd;
          row[first + i] += odd;
        }
      }
    }
  }

  size_t length_;
  size_t padded_;
  Row twiddles_;
  Row chirp_;
  Row filter_;
};

// Both accessors are given an element's index in the whole of `signals`.
void TransformRows(const Tensor& signals, FunctionRef<Complex(int64_t)> read,
                   FunctionRef<void(int64_t, Complex)> write) {
  const int64_t length = signals.shape[signals.shape.rank() - 1];
  const Transform transform(length);
  ParallelFor(signals.size() / length, transform.work(), [&](int64_t begin, int64_t end) {
    Row row(length);
    for (int64_t first = begin * length; first < end * length; first += length) {
      for (int64_t i = 0; i < length; ++i) row[i] = read(first + i);
      transform.Apply(row);
      for (int64_t i = 0; i < length; ++i) write(first + i, row[i]);
    }
  });
}

}  // namespace

void Fourier(const Tensor& signals, const Tensor& spectra) {
  DispatchReal(signals.dtype, [&]<class T>(T) {
    const T* from = signals.data<T>();
    T* to = spectra.data<T>();
    TransformRows(
        signals, [&](int64_t i) { return Complex(from[i]); },
        [&](int64_t i, Complex value) {
          to[2 * i] = static_cast<T>(value.real());
          to[(2 * i) + 1] = static_cast<T>(value.imag());
        });
  });
}

void InverseFourier(const Tensor& spectra, const Tensor& signals) {
  DispatchReal(signals.dtype, [&]<class T>(T) {
    const T* from = spectra.data<T>();
    T* to = signals.data<T>();
    TransformRows(
        signals, [&](int64_t i) { return Complex(from[2 * i], -from[(2 * i) + 1]); },
        [&](int64_t i, Complex value) { to[i] = static_cast<T>(value.real()); });
  });
}

}  // namespace mxnet::cpu
