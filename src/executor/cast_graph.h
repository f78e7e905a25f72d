// Mixed precision for graphs: inside a plan, and written into a symbol.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "executor/symbol.h"
#include "operator/builder.h"
#include "operator/cast_policy.h"

namespace mxnet {

// Converts the inputs of a plan's calls, and each value only once to each dtype.
class InputCaster {
 public:
  explicit InputCaster(const CastPolicy* policy) : policy_(policy) {}  // Null converts nothing.

  void Convert(const OpAttrs& attrs, Values& inputs);

 private:
  const CastPolicy* policy_;
  std::map<std::pair<int, DType>, Value> converted_;
};

// A copy of the symbol with amp_cast and amp_multicast nodes, which give its outputs in float32.
// The nodes named in `excluded` run in float32. The bodies of control flow are left as they are.
Symbol WithCasts(const Symbol& symbol, const CastPolicy& policy,
                 const std::set<std::string>& excluded);

}  // namespace mxnet
