// Sums of products over labelled axes, of which every product in mx.np is a case.
#pragma once

#include <span>
#include <vector>

#include "operator/builder.h"

namespace mxnet::numpy {

// A label, from 0, for each axis of each input and of the output. Axes with one label go together,
// and the labels that the output lacks are summed over. An axis of size 1 broadcasts.
struct Contraction {
  std::vector<Dims> inputs;
  Dims output;

  // The size for each label, as far as it is known. Throws if the shapes disagree.
  Dims Sizes(std::span<const Shape> shapes) const;
  Shape ShapeOf(std::span<const Shape> shapes) const;
  // The operands have one dtype: a floating-point one, or int64.
  Value Apply(std::span<const Value> operands) const;
};

}  // namespace mxnet::numpy
