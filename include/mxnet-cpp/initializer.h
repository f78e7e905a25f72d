// The first values of parameters.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/ndarray.h"

namespace mxnet::cpp {

// Picks a method by the array's name. A subclass overrides InitWeight, or operator() to fill all
// arrays alike.
class Initializer {
 public:
  virtual ~Initializer() = default;

  static bool StringStartWith(const std::string& name, const std::string& start) {
    return name.rfind(start, 0) == 0;
  }
  static bool StringEndWith(const std::string& name, const std::string& end) {
    return detail::EndsWith(name, end);
  }

  virtual void operator()(const std::string& name, NDArray* arr) {
    const auto ends = [&](const char* end) { return StringEndWith(name, end); };
    if (StringStartWith(name, "upsampling")) return InitBilinear(arr);
    if (ends("bias")) return InitBias(arr);
    if (ends("gamma")) return InitGamma(arr);
    if (ends("beta")) return InitBeta(arr);
    if (ends("weight")) return InitWeight(arr);
    if (ends("moving_mean") || ends("moving_inv_var") || ends("moving_avg")) return InitZero(arr);
    if (ends("moving_var")) return InitOne(arr);
    InitDefault(arr);
  }

 protected:
  // The kernels of a transposed convolution that upsamples.
  virtual void InitBilinear(NDArray* arr) {
    const Shape shape(arr->GetShape());
    detail::Require(shape.ndim() == 4, "Bilinear needs four axes, but got the shape ", shape);
    const size_t height = shape[2];
    const size_t width = shape[3];
    // As in Python, the width alone sets the triangle that serves both directions.
    const size_t radius = (width + 1) / 2;
    const double peak = radius - (radius % 2 == 1 ? 1 : 0.5);
    const auto triangle = [&](size_t place) { return 1 - std::abs(place - peak) / radius; };
    std::vector<mx_float> values(shape.Size());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = triangle(i / width % height) * triangle(i % width);
    }
    arr->SyncCopyFromCPU(values);
  }
  virtual void InitZero(NDArray* arr) { *arr = 0; }
  virtual void InitOne(NDArray* arr) { *arr = 1; }
  virtual void InitBias(NDArray* arr) { *arr = 0; }
  virtual void InitGamma(NDArray* arr) { *arr = 1; }
  virtual void InitBeta(NDArray* arr) { *arr = 0; }
  virtual void InitWeight(NDArray* /*arr*/) {
    throw Error("an initializer of weights must override InitWeight");
  }
  // It leaves the array alone, since programs pass every argument, the data and labels too.
  virtual void InitDefault(NDArray* /*arr*/) {}
};

// This and the next five fill any array, whatever its name.
class Constant : public Initializer {
 public:
  explicit Constant(float fill_value) : value_(fill_value) {}
  void operator()(const std::string& /*name*/, NDArray* arr) override { *arr = value_; }

 private:
  float value_;
};

class Zero : public Constant {
 public:
  Zero() : Constant(0) {}
};

class One : public Constant {
 public:
  One() : Constant(1) {}
};

class Uniform : public Initializer {
 public:
  explicit Uniform(float scale) : Uniform(-scale, scale) {}
  Uniform(float begin, float end) : begin_(begin), end_(end) {}
  void operator()(const std::string& /*name*/, NDArray* arr) override {
    NDArray::SampleUniform(begin_, end_, arr);
  }

 private:
  float begin_;
  float end_;
};

class Normal : public Initializer {
 public:
  Normal(float mu, float sigma) : mu_(mu), sigma_(sigma) {}
  void operator()(const std::string& /*name*/, NDArray* arr) override {
    NDArray::SampleGaussian(mu_, sigma_, arr);
  }

 private:
  float mu_;
  float sigma_;
};

class Bilinear : public Initializer {
 public:
  void operator()(const std::string& /*name*/, NDArray* arr) override { InitBilinear(arr); }
};

// Draws weights at the scale sqrt(magnitude / fan), which is the standard deviation or the bound
// (Glorot and Bengio, 2010). An array whose name says nothing, such as "w1" or "b1", counts as a
// weight if it has two axes or more, and otherwise as a bias.
class Xavier : public Initializer {
 public:
  enum RandType : uint8_t { gaussian, uniform };
  enum FactorType : uint8_t { avg, in, out };

  explicit Xavier(RandType distribution = gaussian, FactorType fan = avg, float variance = 3)
      : rand_type(distribution), factor_type(fan), magnitude(variance) {}

  RandType rand_type;
  FactorType factor_type;
  float magnitude;

 protected:
  void InitWeight(NDArray* arr) override {
    const Shape shape(arr->GetShape());
    detail::Require(shape.ndim() >= 2, "Xavier needs two axes or more, but got the shape ", shape);
    const double fan_in = static_cast<double>(shape.Size()) / shape[0];
    const double fan_out = static_cast<double>(shape.Size()) / shape[1];
    const double fan = factor_type == in    ? fan_in
                       : factor_type == out ? fan_out
                                            : (fan_in + fan_out) / 2;
    const auto scale = static_cast<float>(std::sqrt(magnitude / fan));
    if (rand_type == uniform) return NDArray::SampleUniform(-scale, scale, arr);
    NDArray::SampleGaussian(0, scale, arr);
  }

  void InitDefault(NDArray* arr) override {
    if (arr->GetShape().size() >= 2) return InitWeight(arr);
    InitBias(arr);
  }
};

// For rectifiers with the negative `slope` (He et al., 2015).
class MSRAPrelu : public Xavier {
 public:
  explicit MSRAPrelu(FactorType fan = avg, float slope = 0.25F)
      : Xavier(gaussian, fan, 2 / (1 + slope * slope)) {}
};

}  // namespace mxnet::cpp
