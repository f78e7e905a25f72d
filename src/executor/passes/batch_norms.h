// Fuses each BatchNorm that trains with the sum, ReLU and max pooling after it. Unlike the other
// fusions it sees both phases at once, because it changes what one keeps for the other.
#pragma once

#include <vector>

#include "executor/plan/memory_plan.h"

namespace mxnet {

// Updates `saved`. Returns a step for each value that has left it, which computes that value from
// those that are in it now.
std::vector<Step> FuseBatchNorms(Program& program, Phase& forward, Phase& backward,
                                 ValueIds& saved);

}  // namespace mxnet
