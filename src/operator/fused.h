// Operators that only a plan's passes use. A pass has checked their operands and knows their
// outputs, so they infer nothing, and no front end or file can name them.
#pragma once

#include <string_view>

#include "ndarray/ndarray.h"
#include "operator/registry.h"

namespace mxnet {

constexpr std::string_view kFusedPrefix = "fused:";

const Op& GetFusedOp(std::string_view name);

struct NoFusedParams {
  static void Declare(Fields<NoFusedParams>& /*fields*/) {}
};

// `name` starts with kFusedPrefix.
template <class Params>
OpDefinition RegisterFused(std::string_view name, std::string_view doc, FComputeEx kernel) {
  return Register<Params>(name, doc)
      .InferShape([](ShapeInference& /*shapes*/) {})
      .ComputeEx([](const Signature& /*call*/) { return true; }, kernel)
      .ResourceRequest(NeedsScratch);
}

}  // namespace mxnet
