// A variant takes the parameters of another operator, its original, as the quantized layers do.
#pragma once

#include "operator/registry.h"

namespace mxnet {

// As AddOp. Call it from a KernelFamily, since by then the original is registered.
Op& AddVariant(std::string_view name, std::string_view doc, std::string_view original);

// Applies the original's rule to as many of the first inputs and outputs as the original has.
void InferAsOriginal(ShapeInference& shapes, std::string_view original);

}  // namespace mxnet
