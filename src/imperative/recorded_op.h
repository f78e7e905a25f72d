// An operator call on the tape.
#pragma once

#include <span>

#include "ndarray/ndarray.h"
#include "operator/op.h"

namespace mxnet {

// Puts `outputs` on the tape, keeping only the values that the operator's gradient rule reads.
void RecordOp(const OpAttrsPtr& attrs, std::span<const NDArray> inputs, std::span<NDArray> outputs);

}  // namespace mxnet
