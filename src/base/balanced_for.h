#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace mxnet {

// Like ParallelFor, but a thread takes its share in shrinking ranges, and then helps with what is
// left of the others'. Cores that are shared with other programs run at very different speeds.
// The ranges differ from run to run, so no result may depend on them.
void BalancedFor(int64_t count, int64_t work_per_item, FunctionRef<void(int64_t, int64_t)> body);

}  // namespace mxnet
