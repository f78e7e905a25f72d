#include "imperative/eager_builder.h"

#include "imperative/invoke.h"

namespace mxnet {

Value EagerBuilder::Add(NDArray array) {
  if (!array) return {};
  arrays_.push_back(std::move(array));
  return {this, static_cast<int>(arrays_.size()) - 1};
}

const NDArray& EagerBuilder::ArrayOf(Value value) const {
  static const NDArray kNone;
  return value ? arrays_[value.id] : kNone;
}

Values EagerBuilder::Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs) {
  NDArrays arrays;
  for (const Value input : inputs) arrays.push_back(ArrayOf(input));
  Values outputs;
  for (NDArray& output : Invoke(attrs, arrays, {.context = context_, .shares_views = true})) {
    outputs.push_back(Add(std::move(output)));
  }
  return outputs;
}

}  // namespace mxnet
