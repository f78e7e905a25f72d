// Cuts a backward phase into several engine operations, so that the gradients which are done can
// travel to other ranks while the rest are computed.
#pragma once

#include <cstdint>
#include <vector>

#include "executor/plan/plan.h"

namespace mxnet {

// Each part but the last finishes at least `bytes` of gradients. Empty if there would be only one.
std::vector<Plan::Part> CutBackward(const Plan& plan, int64_t bytes);

}  // namespace mxnet
