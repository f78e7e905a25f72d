#include "io/image/task.h"

#include <cmath>

#include "base/error.h"

namespace mxnet::io {

void RequireWithin(std::string_view name, double value, double low, double high) {
  Require(value >= low && value <= high, name, " must be from ", low, " to ", high, ", but is ",
          value);
}

void RequireAtLeast(std::string_view name, double value, double low) {
  Require(value >= low && std::isfinite(value), name, " must be at least ", low,
          " and finite, but is ", value);
}

}  // namespace mxnet::io
