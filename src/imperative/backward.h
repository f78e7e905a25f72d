// The backward pass over the tape.
#pragma once

#include <span>

#include "ndarray/ndarray.h"

namespace mxnet {

struct BackwardOptions {
  bool retain_graph = false;  // Keep the tape, so that it can be differentiated again.
  bool create_graph = false;  // Record the pass itself. The new tape leans on the old, which stays.
  bool is_train = true;
};

// In both, `head_grads` is empty or has an entry for each head, and a missing one counts as ones.

// Writes or adds the gradient of every variable that the heads depend on to its buffer.
void Backward(std::span<const NDArray> heads, std::span<const NDArray> head_grads,
              const BackwardOptions& options);

// Returns the gradient with respect to each of `sources`, and touches no variable's buffer. It is
// null for a source that the heads do not depend on. A result may share memory with another, or
// with one of `head_grads`.
NDArrays Gradients(std::span<const NDArray> heads, std::span<const NDArray> head_grads,
                   std::span<const NDArray> sources, const BackwardOptions& options);

}  // namespace mxnet
