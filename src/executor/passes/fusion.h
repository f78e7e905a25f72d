// The passes that put one step in place of several.
#pragma once

#include <optional>
#include <utility>

#include "executor/passes/step_index.h"

namespace mxnet {

// Runs them all, in order. `kept` are the values that something beyond these steps reads.
void Fuse(Program& program, std::vector<Step>& steps, const ValueIds& kept);

// Has a convolution do the fixed BatchNorm, the addition and the ReLU or clip that follow it.
void FuseEpilogues(StepIndex& index);

// Runs a depthwise convolution together with the pointwise ones around it. After FuseEpilogues.
void FuseDepthwiseBlocks(StepIndex& index);

// Runs each remaining fixed BatchNorm of the last axis, with its ReLU or clip, as one pass.
void FuseFixedBatchNorms(StepIndex& index);

// For the passes: the bounds, if the step is a ReLU or a clip.
std::optional<std::pair<double, double>> BoundsOf(const Step& step);
// Whether the step adds two values that have the spec of its output.
bool IsPlainSum(const Step& step, const Program& program);

}  // namespace mxnet
