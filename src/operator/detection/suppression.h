// The two halves of greedy non-maximum suppression: ranking candidates, and admitting them in turn.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "operator/detection/box.h"

namespace mxnet::detection {

struct Candidate {
  double score;
  int64_t index;
};

// Sorts by falling score, with ties in the order of their indices and NaN last. Unless `limit` is
// negative, only that many are kept.
void Rank(std::vector<Candidate>& candidates, int64_t limit = -1);

// The boxes that have been kept so far.
template <class T>
class Survivors {
 public:
  explicit Survivors(T most_overlap) : most_overlap_(most_overlap) {}

  // Keeps the box, unless its IoU with a survivor of the same class is above `most_overlap`.
  bool Admit(const Box<T>& box, int64_t class_id = 0);

 private:
  // An array for each edge, so that one box is compared with a vector of others at a time.
  struct Edges {
    std::vector<T> left, top, right, bottom;
  };

  static bool Overlaps(const Edges& others, Box<T> box, T most_overlap);

  T most_overlap_;
  std::unordered_map<int64_t, Edges> by_class_;
};

extern template class Survivors<float>;
extern template class Survivors<double>;

}  // namespace mxnet::detection
