// Mixed precision for direct calls, and which policy a thread follows.
#pragma once

#include <cstdint>
#include <span>

#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "operator/cast_policy.h"

namespace mxnet {

// What threads follow outside any scope. It must be interned, or null for no conversions.
void SetProcessCasts(const CastPolicy* policy);
// What this thread follows now.
const CastPolicy* CastsOf(const Mode& mode);

// As Invoke, on inputs that the policy has converted. Results are converted to the dtypes of `out`.
NDArrays InvokeWithCasts(const CastPolicy& policy, const OpAttrsPtr& attrs,
                         std::span<const NDArray> inputs, const InvokeOptions& options);
// Invoke itself, whatever the thread's policy.
NDArrays InvokeAsGiven(const OpAttrsPtr& attrs, std::span<const NDArray> inputs,
                       const InvokeOptions& options);

// How many calls that defeat loss scaling this thread has recorded in mixed precision.
int64_t& UnscalableCalls();

}  // namespace mxnet
