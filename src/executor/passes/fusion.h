// The passes that put one step in place of several.
#pragma once

#include <optional>
#include <utility>

#include "executor/passes/step_index.h"
#include "operator/parameter_text.h"

namespace mxnet {

// Runs those that suit the program's device, in order. `kept` are the values that something beyond
// these steps reads.
void Fuse(Program& program, std::vector<Step>& steps, const ValueIds& kept);

// Computes once what several pure steps compute from the same values.
void MergeCommonSteps(StepIndex& index);

// Has an 8-bit convolution do the rescaling and the ReLU that follow its int32 sums. Before
// RememberScales, which takes the products of scales that this adds.
void FuseRescaledSums(StepIndex& index);

// In a plan with 8-bit layers, has the arithmetic on their scales run only when its inputs change.
void RememberScales(StepIndex& index);

// Has the steps that depend on no input run only once.
void FoldConstants(StepIndex& index);

// Has neighbouring element-wise steps make one pass over memory. It hides them from later passes.
void FuseElementwiseChains(StepIndex& index);

// Has batch_dot do the transposes, slices and scalings around it, by reading and writing in place.
void FuseStridedProducts(StepIndex& index);

// Has a convolution do the fixed BatchNorm, the addition and the ReLU or clip that follow it, and a
// dense layer do its addition and activation. On a GPU, only the dense layer.
void FuseEpilogues(StepIndex& index);

// Has a convolution compute only the pixels that strided 1x1 convolutions go on to read. After
// FuseEpilogues. Each run moves a stride back by one layer.
void SkipUnreadPixels(StepIndex& index);

// Runs a depthwise convolution together with the pointwise ones around it. After FuseEpilogues.
void FuseDepthwiseBlocks(StepIndex& index);

// Runs each remaining fixed BatchNorm of the last axis, with its ReLU or clip, as one pass.
void FuseFixedBatchNorms(StepIndex& index);

// For the passes: a parameter as it was given, or else its default.
template <class T>
T ParameterOf(const Step& step, std::string_view key) {
  T value{};
  Require(ParseValue(TextOf(*step.attrs, key), value), "cannot read ", key, " of ",
          step.attrs->op().name);
  return value;
}
// Whether the step changes any of its inputs.
bool Mutates(const Step& step, const Program& program);
// Whether the step is not random, and nothing changes its inputs or outputs in place.
bool IsPure(const Step& step, const StepIndex& index);
// The bounds, if the step is a ReLU or a clip.
std::optional<std::pair<double, double>> BoundsOf(const Step& step);
// Whether the step adds two values that have the spec of its output.
bool IsPlainSum(const Step& step, const Program& program);

}  // namespace mxnet
