#include "kvstore/compression.h"

#include <cmath>

#include "imperative/invoke.h"
#include "kernel/math/two_bits.h"
#include "kvstore/arrays.h"
#include "operator/registry.h"

namespace mxnet::kvstore {

Compressor::Compressor(const Attrs& settings) {
  bool has_type = false;
  for (const auto& [key, value] : settings) {
    if (key == "type") {
      Require(value == "2bit", "the compression's type is '", value, "'; expected '2bit'");
      has_type = true;
      continue;
    }
    Require(key == "threshold", "compression has no setting '", key, "'; it has type, threshold");
    Require(ParseValue(value, threshold_) && std::isnormal(static_cast<float>(threshold_)) &&
                threshold_ > 0,
            "the compression's threshold is ", value, "; expected a finite number above 0");
  }
  Require(has_type, "compression needs a type; the only one is '2bit'");
  encode_ = ParseOp(GetOp("_two_bit_encode"), {{"threshold", threshold_}});
  sum_ = ParseOp(GetOp("_two_bit_sum"), {{"threshold", threshold_}});
}

bool Compressor::Takes(const ArraySpec& gradient) {
  return !gradient.is_sparse() && IsFloat(gradient.dtype) && gradient.shape.size() > 0;
}

int64_t Compressor::WordsFor(const ArraySpec& gradient) {
  return (gradient.shape.size() + math::kCodesPerWord - 1) / math::kCodesPerWord;
}

void Compressor::Compress(const Key& key, size_t sender, const NDArray& gradient,
                          const NDArray& words) {
  const NDArrays inputs = {InDType(gradient, DType::kFloat32), ResidualOf(key, sender, gradient)};
  if (words.context() == gradient.context()) {
    Invoke(encode_, inputs, {.out = {&words, 1}});
  } else {
    CopyInto(Invoke(encode_, inputs)[0], words);
  }
}

NDArrays Compressor::Expand(const NDArray& words, std::span<const ArraySpec> gradients) const {
  const NDArray all = Invoke(sum_, {&words, 1})[0];
  NDArrays sums;
  int64_t offset = 0;
  for (const ArraySpec& gradient : gradients) {
    sums.push_back(InDType(all.Part(offset, {gradient.shape, all.dtype()}), gradient.dtype));
    offset += WordsFor(gradient) * math::kCodesPerWord * ElementSize(all.dtype());
  }
  return sums;
}

NDArray Compressor::ResidualOf(const Key& key, size_t sender, const NDArray& gradient) {
  std::unique_lock lock(mutex_);
  NDArray residual = residuals_[{key, sender}];
  lock.unlock();  // An operator may wait.
  residual = residual && residual.shape() == gradient.shape()
                 ? InContext(residual, gradient.context())
                 : Filled({gradient.shape(), DType::kFloat32}, gradient.context(), 0);
  lock.lock();
  return residuals_[{key, sender}] = residual;
}

}  // namespace mxnet::kvstore
