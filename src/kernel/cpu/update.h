// One step of an optimizer, in one pass over float32 or float64 tensors of one size and dtype.
// `result` may be the weight itself.
#pragma once

#include "ndarray/tensor.h"

namespace mxnet::cpu {

struct StepSettings {
  double learning_rate;
  double weight_decay;
  double gradient_scale;
  double gradient_limit;  // Negative for none.
};

struct AdamSettings {
  double beta1;
  double beta2;
  double epsilon;
};

void SgdStep(const StepSettings& step, const Tensor& weight, const Tensor& grad,
             const Tensor& result);

void MomentumStep(const StepSettings& step, double momentum, const Tensor& weight,
                  const Tensor& grad, const Tensor& velocity, const Tensor& result);

void AdamStep(const StepSettings& step, const AdamSettings& adam, const Tensor& weight,
              const Tensor& grad, const Tensor& mean, const Tensor& variance, const Tensor& result);

}  // namespace mxnet::cpu
