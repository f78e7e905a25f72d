// The integer arithmetic that quantized operators are composed of. It knows nothing of MXNet's
// ranges: callers work out the factors, as float32 values, with ordinary operators. A plan
// remembers that arithmetic for as long as it depends only on vectors that have not changed.
//
// A result is computed in float32 and clamped to `low` and `high`. An integer one is then rounded,
// ties to even, and saturates; NaN becomes 0. There are no gradients.
#pragma once

#include <limits>

#include "operator/builder.h"

namespace mxnet::int8 {

struct Result {
  DType dtype = DType::kFloat32;  // Or uint8, int8 or int32.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// values * factor. The factor has one element, and the values any of the results' dtypes.
struct Scaled {
  Value values;
  Value factor;
};

// Quantizes, dequantizes or requantizes. With a second term of the same shape, adds the two.
Value Rescale(const Scaled& term, const Result& result);
Value Rescale(const Scaled& term, const Scaled& other, const Result& result);

// Gives sum(data * weight) * scale + shift + residual.
struct Layer {
  Value data;  // uint8 or int8.
  // int8, which is multiplied exactly on any processor. Or float32, which the kernel quantizes for
  // each filter, and then scales back; pass the parameter itself, so that this is done only once.
  Value weight;
  Value scale;       // One for each filter, or one for all.
  Value shift = {};  // Likewise, if any.
  // If any, with the result's shape. A kernel is compiled for each factor, so that must not depend
  // on the data.
  Scaled residual = {};
};

// `window` may have any attributes of Convolution. The kernel, stride, dilate, pad, num_filter,
// num_group and layout count.
Value Convolve(const Layer& layer, const Attrs& window, const Result& result);

// The weight is (filters, depth), and the data (..., depth). The result is (..., filters).
Value Dense(const Layer& layer, const Result& result);

// Pooling of uint8 or int8, with its attributes, for 'max' and 'avg'. The result has the data's
// dtype.
inline Value Pool(Value data, const Attrs& pooling) {
  return Call("_int8_pooling", {data}, pooling);
}

}  // namespace mxnet::int8
