// Running measures of predictions. Update waits for the values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/ndarray.h"

namespace mxnet::cpp {

// A subclass adds to `sum_metric` and `num_inst` in its Update.
class EvalMetric {
 public:
  explicit EvalMetric(std::string metric_name, int output_count = 0)
      : name(std::move(metric_name)), num(output_count) {}
  virtual ~EvalMetric() = default;

  virtual void Update(NDArray labels, NDArray preds) = 0;

  void Reset() {
    sum_metric = 0;
    num_inst = 0;
  }
  // NaN before any update.
  float Get() const {
    return num_inst == 0 ? std::numeric_limits<float>::quiet_NaN() : sum_metric / num_inst;
  }
  std::pair<std::string, float> GetNameValue() const { return {name, Get()}; }

 protected:
  // Requires as many elements in both, or with `strict` the same shape.
  static void CheckLabelShapes(const NDArray& labels, const NDArray& preds, bool strict = false) {
    detail::Require(strict ? labels.GetShape() == preds.GetShape() : labels.Size() == preds.Size(),
                    "labels of shape ", Shape(labels.GetShape()),
                    " do not suit predictions of shape ", Shape(preds.GetShape()));
  }

  std::string name;
  int num;
  double sum_metric = 0;
  int64_t num_inst = 0;
};

// Predictions are a row of scores for each label, or else classes.
class Accuracy : public EvalMetric {
 public:
  Accuracy() : EvalMetric("accuracy") {}

  void Update(NDArray labels, NDArray preds) override {
    if (preds.GetShape() != labels.GetShape()) preds = preds.ArgmaxChannel();
    CheckLabelShapes(labels, preds);
    const std::vector<mx_float> expected = detail::Values(labels);
    const std::vector<mx_float> classes = detail::Values(preds);
    for (size_t i = 0; i < expected.size(); ++i) sum_metric += classes[i] == expected[i] ? 1 : 0;
    num_inst += expected.size();
  }
};

// The mean of -log(p), where p is the probability that a row gives to its label.
class LogLoss : public EvalMetric {
 public:
  LogLoss() : EvalMetric("logloss") {}

  void Update(NDArray labels, NDArray preds) override {
    const Shape shape(preds.GetShape());
    const std::vector<mx_float> classes = detail::Values(labels);
    detail::Require(shape.ndim() == 2 && shape[0] == classes.size(), "logloss: ", classes.size(),
                    " labels do not suit predictions of shape ", shape);
    const std::vector<mx_float> rows = detail::Values(preds);
    double sum = 0;
    for (size_t i = 0; i < classes.size(); ++i) {
      detail::Require(classes[i] >= 0 && classes[i] < shape[1], "logloss: the label ", classes[i],
                      " is not one of ", shape[1], " classes");
      sum -= std::log(std::max(rows[i * shape[1] + static_cast<size_t>(classes[i])], 1e-15F));
    }
    sum_metric += sum;
    num_inst += classes.size();
  }
};

namespace detail {

// The mean over batches of a function of each one's mean of |error| ^ power.
class ErrorMetric : public EvalMetric {
 public:
  void Update(NDArray labels, NDArray preds) override {
    CheckLabelShapes(labels, preds);
    const std::vector<mx_float> expected = Values(labels);
    const std::vector<mx_float> actual = Values(preds);
    double sum = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      sum += std::pow(std::abs(static_cast<double>(actual[i]) - expected[i]), power_);
    }
    sum_metric += Finish(sum / expected.size());
    ++num_inst;
  }

 protected:
  ErrorMetric(const char* metric_name, int power) : EvalMetric(metric_name), power_(power) {}

 private:
  virtual double Finish(double mean) const { return mean; }

  int power_;
};

}  // namespace detail

class MAE : public detail::ErrorMetric {
 public:
  MAE() : ErrorMetric("mae", 1) {}
};

class MSE : public detail::ErrorMetric {
 public:
  MSE() : ErrorMetric("mse", 2) {}
};

class RMSE : public detail::ErrorMetric {
 public:
  RMSE() : ErrorMetric("rmse", 2) {}

 private:
  double Finish(double mean) const override { return std::sqrt(mean); }
};

// In decibels, for images with a peak of 255. A batch without any error counts as 99.
class PSNR : public detail::ErrorMetric {
 public:
  PSNR() : ErrorMetric("psnr", 2) {}

 private:
  double Finish(double mean) const override {
    return mean == 0 ? 99 : 10 * std::log10(255 * 255 / mean);
  }
};

}  // namespace mxnet::cpp
