// What the image operators ask of their inputs' shapes.
#pragma once

#include <string_view>

#include "base/error.h"
#include "base/shape.h"

namespace mxnet {

// The first axis of the image itself: 1 in a batch.
inline int FirstImageAxis(const Shape& shape, std::string_view layout = "(H, W, C)") {
  Require(shape.rank() == 3 || shape.rank() == 4, "the input has shape ", shape,
          "; expected an image of shape ", layout, ", or a batch of them");
  return shape.rank() - 3;
}

inline void RequireOneImage(const Shape& shape) {
  Require(!shape.has_rank() || shape.rank() == 3, "the input has shape ", shape,
          "; expected one image, of shape (H, W, C)");
}

}  // namespace mxnet
