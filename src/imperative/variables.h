// What the language fronts need of variables and their gradients, beyond the pass itself.
#pragma once

#include "imperative/backward.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "imperative/tape.h"

namespace mxnet {

// Null unless the array was marked as a variable.
inline TapeNode* VariableOf(const NDArray& array) {
  TapeNode* const node = array.tape().node.get();
  return node != nullptr && node->kind == TapeNode::Kind::kVariable ? node : nullptr;
}

// As Gradients, but each is an array of its own, and a source without one is an error.
inline NDArrays OwnGradients(std::span<const NDArray> heads, std::span<const NDArray> head_grads,
                             std::span<const NDArray> sources, const BackwardOptions& options) {
  NDArrays grads = Gradients(heads, head_grads, sources, options);
  const ModeScope mode({options.create_graph, options.is_train});
  for (size_t i = 0; i < grads.size(); ++i) {
    Require(static_cast<bool>(grads[i]), "grad: the heads do not depend on variable ", i);
    grads[i] = CopyOf(grads[i], grads[i].context());
  }
  return grads;
}

}  // namespace mxnet
