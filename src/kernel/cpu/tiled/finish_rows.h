// An epilogue as a pass of its own, for results that no kernel could finish as it made them.
#pragma once

#include <cstdint>

#include "kernel/cpu/tiled/epilogue.h"

namespace mxnet::cpu {

// Applies it to the sum of `terms` matrices that lie in a row. `result` may be the first of them.
void FinishRows(const float* data, int64_t terms, int64_t rows, int64_t columns,
                const Epilogue& epilogue, float* result);

}  // namespace mxnet::cpu
