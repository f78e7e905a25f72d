#pragma once

#include <vector>

#include "executor/plan/program.h"

namespace mxnet {

// Drops the steps that neither lead to one of `results` nor change an input.
void RemoveDeadSteps(std::vector<Step>& steps, const ValueIds& results, const Program& program);

}  // namespace mxnet
