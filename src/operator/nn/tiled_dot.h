// `dot` on our own vector kernels, at sizes where starting a oneDNN primitive takes much of the
// time.
#pragma once

#include "operator/op.h"

namespace mxnet {

bool SuitsTiledDot(const Signature& call);
void TiledDot(const KernelCallEx& call);

}  // namespace mxnet
