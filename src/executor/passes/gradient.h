// Adds the backward steps to a program.
#pragma once

#include <span>
#include <vector>

#include "executor/plan/program.h"

namespace mxnet {

// The calls that a tape would record if `sources` were its variables, in order.
std::vector<Step> CallsOnTape(const Program& program, const ValueIds& sources);

// The values that the rules of those calls may read.
ValueIds SavedValues(std::span<const Step> tape);

// Returns the gradient of each source, given `head_grads` for `heads`.
ValueIds AddGradients(Program& program, std::span<const Step> tape, const ValueIds& sources,
                      const ValueIds& heads, const ValueIds& head_grads);

}  // namespace mxnet
