// Gradient requests as users spell them.
#pragma once

#include <string_view>

#include "base/error.h"
#include "imperative/tape.h"

namespace mxnet {

inline GradReq ParseGradReq(std::string_view name) {
  if (name == "write") return GradReq::kWrite;
  if (name == "add") return GradReq::kAdd;
  Require(name == "null", "grad_req is '", name, "'; expected 'write', 'add' or 'null'");
  return GradReq::kNull;
}

}  // namespace mxnet
