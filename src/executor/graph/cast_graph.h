// Mixed precision for graphs: inside a plan, and written into a symbol.
#pragma once

#include <map>
#include <set>
#include <string>

#include "executor/graph/symbol.h"
#include "operator/builder.h"
#include "operator/cast_policy.h"

namespace mxnet {

// Converts the inputs of a plan's calls. A value is widened once, but narrowed for each reader, so
// that the readers' gradients add up in float32. Merging common steps then leaves one narrow copy.
class InputCaster {
 public:
  explicit InputCaster(const CastPolicy* policy) : policy_(policy) {}  // Null converts nothing.

  void Convert(const OpAttrs& attrs, Values& inputs);

 private:
  const CastPolicy* policy_;
  std::map<int, Value> widened_;
};

// A copy of the symbol with amp_cast and amp_multicast nodes, which give its outputs in float32.
// The nodes named in `excluded` run in float32. The bodies of control flow are left as they are.
Symbol WithCasts(const Symbol& symbol, const CastPolicy& policy,
                 const std::set<std::string>& excluded);

}  // namespace mxnet
