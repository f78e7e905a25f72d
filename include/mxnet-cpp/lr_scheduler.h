#pragma once

#include <algorithm>
#include <cmath>

#include "mxnet-cpp/base.h"

namespace mxnet::cpp {

// The learning rate, as a function of the count of updates.
class LRScheduler {
 public:
  explicit LRScheduler(float base_lr = 0.01F) : base_lr_(base_lr) {}
  virtual ~LRScheduler() = default;

  // The rate to start from. An optimizer sets it to its own.
  void SetLR(float lr) { base_lr_ = lr; }
  // The first update is number 1.
  virtual float GetLR(unsigned num_update) = 0;

 protected:
  float base_lr_;
};

// Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`.
class FactorScheduler : public LRScheduler {
 public:
  explicit FactorScheduler(int step, float factor = 1, float stop_factor_lr = 1e-8F)
      : step_(step), factor_(factor), floor_(stop_factor_lr) {
    detail::Require(step >= 1, "FactorScheduler: step must be at least 1, got ", step);
    detail::Require(factor <= 1, "FactorScheduler: factor must be at most 1, got ", factor);
  }

  float GetLR(unsigned num_update) override {
    const unsigned drops = num_update == 0 ? 0 : (num_update - 1) / step_;
    if (drops == 0) return base_lr_;
    return std::max(static_cast<float>(base_lr_ * std::pow(factor_, drops)), floor_);
  }

 private:
  unsigned step_;
  double factor_;
  float floor_;
};

}  // namespace mxnet::cpp
