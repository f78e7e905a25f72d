#include "operator/detection/suppression.h"

#include "kernel/cpu/vectorize.h"

namespace mxnet::detection {

void Rank(std::vector<Candidate>& candidates, int64_t limit) {
  const auto is_better = [](const Candidate& a, const Candidate& b) {
    if (a.score > b.score) return true;
    if (a.score < b.score) return false;
    if (std::isnan(a.score) != std::isnan(b.score)) return std::isnan(b.score);
    return a.index < b.index;
  };
  if (limit >= 0 && limit < std::ssize(candidates)) {
    std::nth_element(candidates.begin(), candidates.begin() + limit, candidates.end(), is_better);
    candidates.resize(limit);
  }
  std::sort(candidates.begin(), candidates.end(), is_better);
}

template <class T>
bool Survivors<T>::Overlaps(const Edges& others, Box<T> box, T most_overlap) {
  constexpr size_t kBlock = 64;  // A loop that may stop at any element does not vectorise.
  for (size_t begin = 0; begin < others.left.size(); begin += kBlock) {
    const size_t end = std::min(begin + kBlock, others.left.size());
    int overlaps = 0;
    for (size_t i = begin; i < end; ++i) {
      const Box<T> other = {others.left[i], others.top[i], others.right[i], others.bottom[i]};
      overlaps |= static_cast<int>(Iou(other, box) > most_overlap);
    }
    if (overlaps != 0) return true;
  }
  return false;
}

template <class T>
bool Survivors<T>::Admit(const Box<T>& box, int64_t class_id) {
  Edges& edges = by_class_[class_id];
  if (cpu::Vectorized<&Overlaps>()(edges, box, most_overlap_)) return false;
  edges.left.push_back(box.left);
  edges.top.push_back(box.top);
  edges.right.push_back(box.right);
  edges.bottom.push_back(box.bottom);
  return true;
}

template class Survivors<float>;
template class Survivors<double>;

}  // namespace mxnet::detection
