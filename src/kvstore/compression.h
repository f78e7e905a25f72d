// Gradients in 2 bits a value. What rounding leaves out is kept, and added to the next gradient.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "kvstore/store.h"
#include "operator/op.h"

namespace mxnet::kvstore {

// Threads may share one. Its calls return at once, as operators do.
class Compressor {
 public:
  // `type` must be 2bit. `threshold` is 0.5 unless given.
  explicit Compressor(const Attrs& settings);

  double threshold() const { return threshold_; }

  // Only dense floats are compressed. Other arrays travel as they are.
  static bool Takes(const ArraySpec& gradient);
  static int64_t WordsFor(const ArraySpec& gradient);

  // Fills `words`, an int32 vector in any context. Each `sender` of a key has its own residual.
  void Compress(const Key& key, size_t sender, const NDArray& gradient, const NDArray& words);

  // `words` is a matrix with a row for each sender, which holds these gradients' words end to end.
  // Returns each gradient's sum over the senders, in the words' context.
  NDArrays Expand(const NDArray& words, std::span<const ArraySpec> gradients) const;

 private:
  NDArray ResidualOf(const Key& key, size_t sender, const NDArray& gradient);

  double threshold_ = 0.5;
  OpAttrsPtr encode_;
  OpAttrsPtr sum_;

  std::mutex mutex_;
  std::map<std::pair<Key, size_t>, NDArray> residuals_;
};

}  // namespace mxnet::kvstore
