// Calling operators on arrays: check the call, schedule it, and record it.
#pragma once

#include <span>

#include "ndarray/ndarray.h"
#include "operator/op.h"

namespace mxnet {

struct InvokeOptions {
  // Empty, or where each visible output goes.
  std::span<const NDArray> out = {};
  // For a call with no inputs, no `out` and no `ctx` parameter.
  Context context = {};
  // Whether a view operator returns its input's memory, instead of a copy.
  bool shares_views = false;
};

// Returns every output, hidden ones too. An output that was given in `out` comes back with its
// new place on the tape, which the caller's handle should take over.
NDArrays Invoke(const OpAttrsPtr& attrs, std::span<const NDArray> inputs,
                const InvokeOptions& options = {});

NDArrays Invoke(std::string_view name, std::span<const NDArray> inputs, Attrs attrs = {});

// Throws unless a kernel that runs in `context` can reach all the arrays.
void RequireReachable(std::span<const NDArray> arrays, Context context);

// Common calls. They are recorded like any other.
NDArray Filled(const ArraySpec& spec, Context context, double value);
NDArray CopyInto(const NDArray& source, const NDArray& target);
NDArray CopyOf(const NDArray& source, Context context);
NDArray ViewOf(const NDArray& source, const Shape& shape);
// These two copy only if need be.
NDArray InStorage(const NDArray& source, StorageType stype);
NDArray InDType(const NDArray& source, DType dtype);
NDArray Sum(const NDArray& left, const NDArray& right);
// target += source.
void AddInto(const NDArray& source, const NDArray& target);

}  // namespace mxnet
