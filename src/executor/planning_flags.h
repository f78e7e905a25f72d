// The flags of MXNet's CachedOp and hybridize. There they trade flexibility for speed, and change
// no result. Here every graph gets what they ask for: memory and kernels are planned once for each
// set of shapes, and run as one operation.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.h"

namespace mxnet {

inline void RequirePlanningFlag(std::string_view name) {
  static constexpr std::array<std::string_view, 8> kFlags = {
      "backward_bulk_size", "data_indices",  "forward_bulk_size", "inline_limit",
      "is_dynamic",         "param_indices", "static_alloc",      "static_shape"};
  if (std::ranges::find(kFlags, name) == kFlags.end()) {
    Fail("there is no flag '", name, "'; expected one of ", Join(kFlags));
  }
}

}  // namespace mxnet
