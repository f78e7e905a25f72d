// The parameters that say where an operator without inputs puts its result, and in which dtype.
#pragma once

#include <string>

#include "operator/inference.h"

namespace mxnet {

struct Placement {
  std::string ctx;
  DType dtype;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("ctx", &Placement::ctx, "", "The context of the result, such as cpu(0).");
    fields.Optional("dtype", &Placement::dtype, "float32", "The element type.");
  }
};

template <class Params>
void InferPlacedType(TypeInference& types) {
  types.SetOutput(0, types.params<Params>().dtype);
}

}  // namespace mxnet
