// Trading time for memory: forgetting what recorded calls saved, and making them again.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/function_ref.h"
#include "ndarray/ndarray.h"

namespace mxnet {

// Runs `first`, and unless that returns false, drops the values that its calls saved on the tape.
// A backward pass that needs them runs `again`, which must record the same calls, and is given the
// same random numbers. It is told the gradients that wait for it. Errors call all this `name`.
//
// The nodes stay where they are, so gradients take the same ways as ever, in the same order.
void RecordToRecompute(std::string name, FunctionRef<bool()> first,
                       std::function<void(std::span<const NDArray> grads)> again);

}  // namespace mxnet
