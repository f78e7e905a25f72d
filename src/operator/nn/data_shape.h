#pragma once

#include "operator/inference.h"

namespace mxnet {

// For an operator whose first output has the shape of its data, input 0. Returns that shape.
inline const Shape& InferDataShape(ShapeInference& shapes, int least_rank) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  const Shape& data = shapes.input(0);
  Require(!data.has_rank() || data.rank() >= least_rank, "data has shape ", data,
          "; expected at least ", least_rank, " axes");
  return data;
}

}  // namespace mxnet
