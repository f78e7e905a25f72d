// Steps of optimizers. Each takes one pass over its tensors, and all of a call's tensors share the
// threads, so that many small ones cost no more than a large one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ndarray/tensor.h"

namespace mxnet::cpu {

// update.cc has the formulas, which also give the order of each rule's states.
enum class StepRule : uint8_t {
  kSgd,
  kMomentum,
  kNesterov,
  kSignSgd,
  kSignum,
  kAdaGrad,
  kRmsProp,
  kCenteredRmsProp,
  kAdam,
  kAdamW,
  kFtml,
  kFtrl,
  kLambDirection,  // The result is not a weight, but the direction in which to move it.
};

// Each rule reads only some of these.
struct StepSettings {
  double learning_rate = 0;
  double weight_decay = 0;
  double gradient_scale = 1;
  double gradient_limit = -1;  // Negative for none.
  double weight_limit = -1;    // Likewise.
  double momentum = 0;         // The share that is kept of a mean of gradients or of changes.
  double square_momentum = 0;  // The same for a mean of squares.
  double epsilon = 0;
  double shrinkage = 0;    // A pull towards zero that does not go through the gradient.
  double schedule = 1;     // A factor for the whole change.
  int64_t step_count = 0;  // For the correction of means that started at zero; 0 for none.
};

// The tensors have one size and any floating-point dtypes. The arithmetic is done in the weight's
// dtype, or in float32 if that is wider.
struct Step {
  StepSettings settings;
  Tensor weight;
  Tensor grad;
  SmallVector<Tensor, 3> states;  // Updated in place.
  Tensor result;                  // May be the weight itself.
  std::optional<Tensor> copy;     // Gets the result too, as a rule in a narrower dtype.
};

void TakeSteps(StepRule rule, std::span<const Step> steps);

// The sum of the squares of each floating-point tensor, the same at any thread count.
SmallVector<double, 4> SumsOfSquares(std::span<const Tensor> tensors);

void FillWithZeros(std::span<const Tensor> tensors);

}  // namespace mxnet::cpu
