// The subgraph of a layer that MXNet fused: a convolution or a dense layer, and then a few
// operators that each read the one before.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "operator/builder.h"

namespace mxnet::fused_layers {

enum class Role : uint8_t { kLayer, kBatchNorm, kSum, kActivation };

struct Link {
  static constexpr int kPrevious = -1;

  Role role;
  std::string_view name;  // The node's.
  OpAttrsPtr attrs;
  Indices operands;  // Each is an input of the fused operator, or kPrevious.
};

// The fused operator's inputs are the subgraph's variables, in the order in which the links read
// them. Any ranges follow.
class Chain {
 public:
  // Throws unless the subgraph of `fused` starts with the operator `layer`, and has at most one
  // link for each role, in their order.
  Chain(const OpAttrs& fused, std::string_view layer);

  int num_inputs() const { return num_inputs_; }
  std::string InputName(int index) const;
  const Link& layer() const { return links_.front(); }
  const Link* Find(Role role) const;  // Null if there is none.
  // Throws if the layer is followed by a link of any other role.
  void RequireOnly(std::initializer_list<Role> roles) const;
  // Throws unless the attribute `flag`, which says whether there is such a link, is right.
  void RequireAgreement(Role role, std::string_view flag, bool is_set) const;

  // Each link's own rule, with output 0 standing for every value between them.
  void Infer(ShapeInference& shapes) const;
  void Infer(TypeInference& types) const;
  // Computes in floating point, with the links' own operators.
  void Expand(CompositionCall& call) const;

 private:
  std::vector<Link> links_;
  int num_inputs_ = 0;
};

}  // namespace mxnet::fused_layers
