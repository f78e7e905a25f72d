// Mixed precision's one rule: which inputs of a call are converted, and to what. Direct calls,
// plans and converted symbols all ask it.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "operator/op.h"

namespace mxnet {

// The dtypes that mixed precision converts between. It leaves all others alone.
inline bool IsMixable(DType dtype) { return dtype == DType::kFloat32 || IsHalf(dtype); }

// The calls of an operator whose parameter has one of some values.
struct CallCondition {
  const Op* op;
  std::string param;
  std::vector<std::string> values;

  bool operator==(const CallCondition&) const = default;
};

// The operators' own traits, and a user's exceptions to them.
struct CastPolicy {
  DType half;
  std::set<const Op*> half_ops = {};    // All that run in 16 bits.
  std::set<const Op*> single_ops = {};  // More that run in float32.
  std::set<const Op*> widest_ops = {};  // Those that no longer do.
  std::vector<CallCondition> single_calls = {};

  bool operator==(const CastPolicy&) const = default;

  // Checks the policy, and returns an equal one that lasts for ever. So its address can key a
  // cache.
  const CastPolicy* Interned() const;

  Precision PrecisionOf(const OpAttrs& attrs, bool has_sparse_input) const;
  // Gives `inputs` the dtypes that the call should see.
  void Convert(const OpAttrs& attrs, std::span<ArraySpec> inputs) const;
};

// Whether the call's precision applies to that input. States, labels and indices stay as they are.
bool FollowsPrecision(const OpAttrs& attrs, int input);

// The choices of a parameter that make an operator run in float32, when others do not.
std::vector<CallCondition> ConditionsForSingle();

}  // namespace mxnet
