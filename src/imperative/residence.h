// Choosing when arrays take memory. The engine runs whatever is ready, so work that was pushed late
// to keep memory low would start early without these. None of them waits.
#pragma once

#include <span>
#include <string>

#include "ndarray/ndarray.h"

namespace mxnet {

// Frees the memory of whole dense arrays, and their packed copies, once earlier work is done with
// them. Every handle stays valid. Reading one fails with `reason` until it is overwritten.
// The calls that share a `turn`, whose values are never used, run in the order made.
void Vacate(std::span<const NDArray> arrays, std::string reason, const NDArray& turn);

// Keeps vacated arrays from being overwritten until the earlier calls with `turn` are done.
void AwaitTurn(std::span<const NDArray> arrays, const NDArray& turn);

// Keeps later work on `arrays` from starting until `awaited` are ready. Null arrays are left out.
void HoldBack(std::span<const NDArray> arrays, std::span<const NDArray> awaited);

}  // namespace mxnet
