// Differentiating, inside a gradient rule, code that is written with operators. A fused kernel gets
// its higher derivatives this way from a composition that computes the same.
#pragma once

#include "base/function_ref.h"
#include "operator/builder.h"

namespace mxnet {

// The gradient for each of `inputs` when `grads` arrive at the results of `function(inputs)`. A
// null gradient counts as zeros. `function` must use no values but those that it is given, and no
// operator that depends on the training mode.
Values Pullback(FunctionRef<Values(const Values&)> function, const Values& inputs,
                const Values& grads);

}  // namespace mxnet
